import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from world import World, git, write_files


def test_a_submodule_that_lies_elsewhere_gets_no_credentials(tmp_path):
    offered = []

    class Private(BaseHTTPRequestHandler):
        def do_GET(self):
            offered.append(self.headers["Authorization"])
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    world = World(tmp_path)
    upstream, home = tmp_path / "up", tmp_path / "home"
    world.config = {
        "upstream": {"repo": str(upstream)},
        "pin": {"file": "pin.txt"},
        "test": {"run": "true"},
    }
    helper = '[credential]\nhelper = "!f() { echo username=a; echo password=b; }; f"\n'
    write_files(home, {".netrc": "machine 127.0.0.1 login a password b\n", ".gitconfig": helper})
    git(tmp_path, "init", "-q", "-b", "main", str(upstream))
    git(upstream, "commit", "-q", "--allow-empty", "-m", "Begin")
    first = git(upstream, "rev-parse", "HEAD")
    write_files(world.app, {"pin.txt": first})
    world.write_config()

    with HTTPServer(("127.0.0.1", 0), Private) as server:
        url = f"http://127.0.0.1:{server.server_port}/other/dep.git"
        write_files(upstream, {".gitmodules": f'[submodule "dep"]\npath = dep\nurl = {url}\n'})
        git(upstream, "update-index", "--add", "--cacheinfo", f"160000,{first},dep", ".gitmodules")
        git(upstream, "commit", "-qm", "Add a dependency")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = world.bot("roll", env={"HOME": str(home), "no_proxy": "127.0.0.1"})
        server.shutdown()
    assert done.code == 1 and "with no credentials" in done.stderr, done.stderr
    assert set(offered) == {None}
