from errmgr.cli import main

main(prog_name="errmgr")
