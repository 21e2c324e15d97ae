"""A disk that can lose power, modelled on the journal that tests/faults/faults.c keeps.

It promises no more than POSIX does. A sync of a file saves its bytes and not its name, which takes
a sync of its folder. A failed sync drops the bytes for good, though they can still be read.
"""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD

LIBRARY = BUILD / "tests/faults/faults.so"
SECTOR = 512


def change(content, offset, data):
    """Applies a write, or with no data a truncation."""
    content.extend(bytes(max(0, offset - len(content))))
    if data is None:
        del content[offset:]
    else:
        content[offset:offset + len(data)] = data


def sectors(offset, data):
    if data is None:
        return [(offset, None)]
    edges = [0, *range(SECTOR - offset % SECTOR, len(data), SECTOR), len(data)]
    return [(offset + start, data[start:end]) for start, end in zip(edges, edges[1:])]


class File:
    def __init__(self, inode):
        self.inode = inode
        self.visible = bytearray()
        self.stable = bytearray()
        self.unsynced = []

    def change(self, offset, data):
        change(self.visible, offset, data)
        self.unsynced.append((offset, data))

    def sync(self):
        for step in self.unsynced:
            change(self.stable, *step)
        self.unsynced = []

    def fail_sync(self):
        self.unsynced = [(offset, data) for offset, data in self.unsynced if data is None]

    def lose_power(self, path, fate):
        self.unsynced = fate(path, [piece for step in self.unsynced for piece in sectors(*step)])
        self.sync()
        self.visible = self.stable.copy()


class Folder:
    def __init__(self):
        self.visible = {}
        self.stable = {}
        self.unsynced = []

    def change(self, names):
        """Points names at files or folders, or at None, in one atomic step."""
        self.visible = self._updated(self.visible, names)
        self.unsynced.append(names)

    @staticmethod
    def _updated(entries, names):
        return {name: node for name, node in {**entries, **names}.items() if node}

    def sync(self):
        for names in self.unsynced:
            self.stable = self._updated(self.stable, names)
        self.unsynced = []

    def fail_sync(self):
        """Linux does not forget names: it keeps them, or stops all writing to the disk."""

    def lose_power(self, path, fate):
        del self.unsynced[len(fate(path, self.unsynced)):]  # names reach the disk in order
        self.sync()
        self.visible = self.stable
        for name, node in self.visible.items():
            node.lose_power(path / name, fate)

    def walk(self, path):
        for name, node in self.visible.items():
            yield path / name, node
            if isinstance(node, Folder):
                yield from node.walk(path / name)


class Disk:
    """Covers the folders that a program makes in `folder`, and all that is in them."""

    def __init__(self, folder, notes):
        self.folder, self.notes = folder.resolve(), notes
        notes.mkdir()
        self.journal = notes / "journal"
        self.journal.touch()
        self.root = Folder()
        self.nodes = {folder.stat().st_ino: self.root}
        self.faults = []  # the paths on which a call was made to fail

    def environment(self, fail="", only="*", kill="", no_sync="", slow=""):
        return {"LD_PRELOAD": LIBRARY, "FAULTS_FOLDER": self.folder, "FAULTS_NOTES": self.notes,
                "FAULTS_FAIL": fail, "FAULTS_ONLY": only, "FAULTS_KILL": kill,
                "FAULTS_NO_SYNC": no_sync, "FAULTS_SLOW": slow}

    @contextmanager
    def between_calls(self):
        with self.journal.open("rb") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX)
            yield

    def _parent(self, path):
        folder = self.root
        for name in path.parent.relative_to(self.folder).parts:
            folder = folder.visible[name]
        return folder

    def _apply(self, event, inode, number, path, data):
        if event in ("create", "create_unnamed", "mkdir"):
            self.nodes[inode] = Folder() if event == "mkdir" else File(inode)
        match event:
            case "create" | "mkdir" | "link":
                self._parent(path).change({path.name: self.nodes[inode]})
            case "unlink":
                self._parent(path).change({path.name: None})
            case "rename":
                old = Path(os.fsdecode(data))
                assert old.parent == path.parent, "moves between folders are not modelled"
                self._parent(path).change({old.name: None, path.name: self.nodes[inode]})
            case "write":
                self.nodes[inode].change(number, data)
            case "truncate":
                self.nodes[inode].change(number, None)
            case "sync":
                self.nodes[inode].sync()
            case "failed_sync":
                self.nodes[inode].fail_sync()
            case "sync_all":
                for node in self.nodes.values():
                    node.sync()
            case "fault":
                self.faults.append(path)

    def _read_journal(self):
        with self.journal.open("r+b") as journal:
            while line := journal.readline():
                event, *numbers = line.decode().split()
                inode, number, path_length, data_length = map(int, numbers)
                path = Path(os.fsdecode(journal.read(path_length)))
                self._apply(event, inode, number, path, journal.read(data_length))
            journal.truncate(0)

    def is_synced(self, pattern):
        """Whether a power cut now would leave the paths that match as they are."""
        with self.between_calls():
            self._read_journal()
        return not any(node.unsynced for path, node in self.root.walk(self.folder)
                       if path.match(pattern))

    def append(self, path, data):
        """Once the program has ended, adds to a file as if the program had."""
        self._read_journal()
        with path.open("ab") as file:
            self.nodes[path.stat().st_ino].change(file.tell(), data)
            file.write(data)

    def _take_down(self):
        """Also proves that the program changed nothing by a call that the library does not see."""
        tops = [path for path in self.folder.iterdir() if path.is_dir()]
        modelled = dict(self.root.walk(self.folder))
        assert set(modelled) == {path for top in tops for path in [top, *top.rglob("*")]
                                 if not path.is_socket()}
        for path, node in modelled.items():
            if isinstance(node, File):
                # SQLite maps this one, and builds it anew after a crash.
                assert path.name.endswith("-shm") or path.read_bytes() == node.visible, path
                if not (kept := self.notes / str(node.inode)).exists():
                    os.link(path, kept)
        for top in tops:
            shutil.rmtree(top)

    def lose_power(self, fate=lambda path, unsynced: []):
        """Once the program has ended, keeps of each path's unsynced changes what fate gives."""
        self._read_journal()
        self._take_down()
        self.root.lose_power(self.folder, fate)
        self.nodes = {self.folder.stat().st_ino: self.root}
        for path, node in self.root.walk(self.folder):
            if isinstance(node, Folder):
                path.mkdir()
            else:
                os.link(self.notes / str(node.inode), path)
                with path.open("r+b") as file:
                    file.write(node.stable)
                    file.truncate()
            self.nodes[path.stat().st_ino] = node
