import pytest

from alsobought import machine


@pytest.mark.parametrize(
    ("listed", "mounted"),
    [("cpuacct,cpu", "cpu,cpuacct"), ("cpu,cpuacct", "cpuacct,cpu"), ("cpu,cpuacct", "cpu")],
)
def test_the_cpu_quota_is_found_however_its_mount_is_named(tmp_path, listed, mounted):
    (tmp_path / "membership").write_text(f"5:cpuset:/\n4:{listed}:/docker/shop\n")
    (group := tmp_path / mounted / "docker").mkdir(parents=True)
    (group / "cpu.cfs_quota_us").write_text("150000\n")
    (group / "cpu.cfs_period_us").write_text("100000\n")
    assert machine.cpu_quota(tmp_path, tmp_path / "membership") == 1.5
