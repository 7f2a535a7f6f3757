import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_wheel_runs_outside_the_checkout(make_product, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"errmgr", "errmgr_web"}
    for package in (ROOT / "errmgr", ROOT / "web/errmgr_web"):
        sources = [path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert [path for path in sources if not (site / path.relative_to(package.parent)).exists()] == []

    product = make_product()
    product.env["PYTHONPATH"] = str(site)
    where = "import errmgr_web; print(errmgr_web.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], env=product.env, text=True).startswith(
        f"{site}{os.sep}"
    )
    product.serve()
    product.send({"flow": "shop", "step": "import", "message": "It failed"})
    assert (product.total(), product.http.get(product.setup_link).status_code) == (1, 200)
