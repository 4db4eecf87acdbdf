import pygit2

from remit.git.trees import CommitFiles


def test_a_commits_files_are_found_at_any_depth_and_nothing_else_is(tmp_path):
    repository = pygit2.init_repository(tmp_path)
    held = {"top.yaml": b"1", "agents/a.yaml": b"2", "agents/b.yaml": b"3", "a/b/c/ca.pem": b"4"}
    for path, data in held.items():
        repository.index.add(pygit2.IndexEntry(path, repository.create_blob(data), pygit2.enums.FileMode.BLOB))
    files = CommitFiles(repository, str(repository.index.write_tree()))
    assert sorted(files) == ["agents/a.yaml", "agents/b.yaml", "top.yaml"]
    assert {path: files[path] for path in held} == held and files["./a/b/c/ca.pem"] == b"4"
    for path in ("", "agents", "agents/", "/top.yaml", "top.yaml/x", "agents/c.yaml", "none/a.yaml", "a/../top.yaml"):
        assert path not in files, path
