"""Usage: python -m sonde COMMAND

plugin             print the path of the file that ParaView loads
server [N] [ARGS]  the pvserver on the PATH, on N ranks, with that plugin loaded
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

PLUGIN = Path(__file__).absolute().with_name("plugin") / "Sonde.xml"
EVERYWHERE = "--bind-address=0.0.0.0"


def _find(program: str, remedy: str, folder: Path | None = None) -> str:
    found = (folder and shutil.which(program, path=folder)) or shutil.which(program)
    if not found:
        sys.exit(f"sonde: {program} is not on the PATH. {remedy}")
    return found


def _is_given(arguments: list[str], *options: str) -> bool:
    return any(argument.partition("=")[0] in options for argument in arguments)


def _listening_locally(arguments: list[str], offered: str) -> list[str]:
    """pvserver's arguments. Other machines stay out unless asked for: a client can run any code."""
    if _is_given(arguments, "-r", "--rc", "--reverse-connection"):
        return arguments
    if "--bind-address" in offered:
        if _is_given(arguments, "--bind-address"):
            return arguments
        named = [] if _is_given(arguments, "--hostname") else ["--hostname=localhost"]
        return ["--bind-address=127.0.0.1", *named, *arguments]
    if EVERYWHERE not in arguments:
        sys.exit(
            "sonde: a pvserver before 5.13 listens on every network of this machine, and whoever "
            "connects first can run code as you. Give --reverse-connection, which opens no port, "
            f"or behind a firewall {EVERYWHERE}."
        )
    return [argument for argument in arguments if argument != EVERYWHERE]


def _server_command(arguments: list[str]) -> list[str]:
    ranks = int(arguments.pop(0)) if arguments and arguments[0].isdecimal() else 1
    if ranks < 1:
        sys.exit("sonde: give a rank count of 1 or more: python -m sonde server 4")
    server = _find("pvserver", "Add the folder that holds ParaView's programs.")
    offered = subprocess.run([server, "--help"], capture_output=True, text=True).stdout
    command = [server, *_listening_locally(arguments, offered)]
    if ranks == 1:
        return command
    if "--no-mpi" not in offered:
        sys.exit(f"sonde: {server} was built without MPI. Leave out the rank count.")
    # Kitware's downloads bring the only mpiexec that fits them.
    starter = _find("mpiexec", "Install ParaView's MPI.", Path(server).resolve().parent)
    return [starter, "-n", str(ranks), *command]


def _serve(arguments: list[str]) -> None:
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        os.environ.setdefault(name, "1")
    command = _server_command(arguments)
    folders = [str(PLUGIN.parent), os.environ.get("PV_PLUGIN_PATH")]
    os.environ["PV_PLUGIN_PATH"] = os.pathsep.join(filter(None, folders))
    if os.name == "nt":  # where exec would give the prompt back at once
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    if arguments == ["plugin"]:
        print(PLUGIN)
    elif arguments[:1] == ["server"]:
        _serve(arguments[1:])
    elif arguments in ([], ["help"], ["-h"], ["--help"]):
        print(__doc__, end="")
    else:
        sys.exit(f"{__doc__}\nsonde: there is no command '{' '.join(arguments)}'.")


if __name__ == "__main__":
    main(sys.argv[1:])
