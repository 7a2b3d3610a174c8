from typing import NamedTuple

import pytest

from alsobought.command import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder. Arguments are split at spaces."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more):
        with pytest.raises(SystemExit) as ended:
            run([*line.split(), *map(str, more)])
        return Ran(ended.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "orders.csv"
    lines = ["1,A,Tea", "1,B,Milk", "1,C,Jam", "2,A,Tea", "2,B,Milk", "3,A,Tea", "4,D,Soap"]
    path.write_text("\n".join(["customer,item,label", *lines]))
    return path
