import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.servers import eventually, free_port, listens

EXAMPLE = Path(__file__).parents[2] / "examples" / "flights.py"
FLIGHTS = """\
year,month,day,dep_time,sched_dep_time,dep_delay,arr_time,sched_arr_time,arr_delay,carrier,flight,tailnum,origin,\
dest,air_time,distance,hour,minute,time_hour
2013,1,1,517,515,-2,830,819,11,UA,1,N1,EWR,IAH,227,1400,5,15,2013-01-01T10:00:00Z
2013,1,1,NA,515,NA,NA,819,NA,UA,2,NA,EWR,IAH,NA,1400,5,15,2013-01-01T10:00:00Z
2013,1,1,517,515,2,830,819,11,UA,3,N1,EWR,SJU,227,1400,5,15,2013-01-01T10:00:00Z
2013,1,1,517,515,2,830,819,11,UA,4,N9,EWR,IAH,227,1400,5,15,2013-01-01T10:00:00Z
"""


def test_flights_get_through_by_retry_and_by_a_second_run_once_their_airport_is_added(flow, tmp_path):
    (tmp_path / "airports.csv").write_text("faa,name\nIAH,Houston\n")
    (tmp_path / "planes.csv").write_text("tailnum,manufacturer,model\nN1,BOEING,737\n")
    with zipfile.ZipFile(tmp_path / "flights.csv.zip", "w") as archive:
        archive.writestr("flights.csv", FLIGHTS)
    flow.name, port = "flights", free_port()
    command = [sys.executable, EXAMPLE, "--data", tmp_path, "--retry-port", str(port)]
    options = {"cwd": tmp_path, "env": flow.env}
    unmendable = ["2013-1-1-UA-2-EWR", "2013-1-1-UA-4-EWR"]

    subprocess.run([*command, "run"], check=True, **options)
    assert flow.keys() == sorted([*unmendable, "2013-1-1-UA-3-EWR"])

    subprocess.run([*command, "add-airports"], check=True, **options)
    secret = flow.server.api("GET", "/webhook-secret")["secret"]
    with subprocess.Popen([*command, "serve-retries", f"--secret={secret}"], **options) as receiver:
        try:
            eventually(lambda: listens(port))
            flow.retry()
            eventually(lambda: not flow.stored(status="retrying"))
        finally:
            receiver.kill()
    assert flow.keys() == unmendable

    subprocess.run([*command, "run"], check=True, **options)
    assert flow.keys() == unmendable
