"""The tarball, a clone and the package each install away from the checkout, and work."""

import os
import re
import subprocess
import sys

import harness
import pytest
from harness import read_lines, run, wait_for
from shipped import ROOT, make_local

VERSION = re.search(r"AC_INIT\(\[logpond\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[1]

# These builds are about what is installed, so they need not be fast programs.
QUICK = "CFLAGS=-O0"

in_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")


def build(*command, cwd, **extra):
    """With no time limit, and nothing from the make that runs the tests."""
    result = subprocess.run([str(word) for word in command], cwd=cwd, text=True,
                            env={"PATH": os.environ["PATH"], **extra},
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def does_the_main_job(server, monkeypatch):
    def check(program, config):
        monkeypatch.setattr(harness, "LOGPOND", program)
        server.config.write_text(make_local(config.read_text(), server.folder))
        server.start()
        run(program, "send", "--to", server.url(input="network"), "installed")
        server.stop()
        [log] = server.folder.glob("var/log/logpond/*.log")
        assert wait_for(1, read_lines, log)[0].endswith(" installed")
        assert "installed" in run(program, "search", "-c", server.config).stdout
    return check


@pytest.fixture
def source(tmp_path):
    build("make", "dist", f"BUILD={tmp_path}", cwd=ROOT)
    run("tar", "-xf", f"logpond-{VERSION}.tar.gz", cwd=tmp_path)
    return tmp_path / f"logpond-{VERSION}"


def test_the_package_has_the_version_and_the_libraries_of_configure():
    assert (ROOT / "debian/changelog").read_text().startswith(f"logpond ({VERSION}) ")
    wanted, listed = (set(re.findall(r"z?lib[a-z0-9.-]*-dev", (ROOT / name).read_text()))
                      for name in ("configure.ac", "debian/control"))
    assert listed == wanted


@pytest.mark.peers
@in_git
def test_the_tarball_has_every_file_that_git_has(source):
    tracked = set(run("git", "ls-files", cwd=ROOT).stdout.splitlines())
    assert tracked - files_under(source) == {".gitignore"}


@pytest.mark.peers
def test_the_tarball_installs_without_git_or_autoconf(source, tmp_path, does_the_main_job):
    broken, prefix = tmp_path / "broken", tmp_path / "prefix"
    broken.mkdir()
    for tool in ("git", "autoconf", "autoheader"):
        (broken / tool).symlink_to("/bin/false")
    path = f"{broken}:{os.environ['PATH']}"
    build("./configure", f"--prefix={prefix}", QUICK, cwd=source, PATH=path)
    build("make", "install", cwd=source, PATH=path)
    config = prefix / "etc/logpond/logpond.ini"
    does_the_main_job(prefix / "bin/logpond", config)

    units = sorted(prefix.glob("lib/systemd/system/*"))
    assert [unit.name for unit in units] == ["logpond.service", "logpond.socket"]
    verdict = run("systemd-analyze", "verify", "--recursive-errors=no", *units,
                  env={"MANPATH": prefix / "share/man"})
    assert verdict.stderr == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=17", units[0])

    config.write_text("# mine\n")
    build("make", "install", cwd=source)
    build("make", "uninstall", cwd=source)
    assert files_under(prefix) == {"etc/logpond/logpond.ini"}
    assert config.read_text() == "# mine\n"


@pytest.mark.peers
@in_git
def test_a_clone_installs_under_destdir(tmp_path, does_the_main_job):
    run("git", "clone", "--depth=1", ROOT.as_uri(), tmp_path / "clone")
    build("make", "install", f"DESTDIR={tmp_path}/root", QUICK, cwd=tmp_path / "clone")
    prefix = tmp_path / "root/usr/local"
    does_the_main_job(prefix / "bin/logpond", prefix / "etc/logpond/logpond.ini")


@pytest.mark.peers
def test_the_package_has_no_lintian_error_and_its_program_works(source, tmp_path,
                                                                does_the_main_job):
    """The profile-guided build takes minutes, and is left to "make check-vm"."""
    build("make", "deb", QUICK, cwd=source, DEB_BUILD_OPTIONS="nopgo")
    [package] = source.glob("build/*.deb")
    build("lintian", "--fail-on", "error", package, cwd=source)
    root = tmp_path / "root"
    run("dpkg-deb", "--extract", package, root)
    does_the_main_job(root / "usr/bin/logpond", root / "etc/logpond/logpond.ini")


@pytest.mark.peers
def test_the_training_for_the_profile_guided_build_runs_to_its_end():
    """It fails if a setting or a query is refused, or a record is not delivered."""
    build(sys.executable, "-B", "bench/train.py", harness.LOGPOND, cwd=ROOT)
