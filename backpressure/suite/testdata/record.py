"""Records what real test runners print: `record.py [runner...]` writes RUNNER.txtar. See README.md."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A letter for each test: passes, fails, crashes the process, is skipped, or is absent (-). x is a syntax error in that file.
STATES = ["pfp.pf-", "ppp.pf-", "fpp.pp-", "pff.pf-", "ppf.pf-", "xxx.pf-", "pfp.xx-", "pcf.pf-", "cfp.pf-", "pfp.pff", "sfp.pf-"]
FILES = {"one": ["alpha", "bravo", "charlie"], "two": ["delta", "echo", "foxtrot"]}

JS_BODY = {"p": "", "f": "throw new Error('no')", "c": "process.exit(1)"}
PY_BODY = {"p": "pass", "f": "assert 1 == 2", "c": "os._exit(1)", "s": "raise __import__('unittest').SkipTest()"}
# The path of a file, its head, one test, and the test's body for each letter.
SOURCES: dict[str, tuple[str, str, str, dict[str, str]]] = {
    "go": ("FILE/FILE_test.go", 'package FILE\nimport "testing"\n', "func Test_NAME(t *testing.T) { BODY }\n",
           {"p": "", "f": 't.Error("no")', "c": 'panic("boom")'}),
    "pytest": ("test_FILE.py", "import os\n", "def test_NAME(): BODY\n", PY_BODY),
    "unittest": ("test_FILE.py", "import os, unittest\nclass T(unittest.TestCase):\n", "    def test_NAME(self): BODY\n", PY_BODY),
    "cargo": ("tests/FILE.rs", "", "#[test] fn NAME() { BODY }\n", {"p": "", "f": "assert!(false)", "c": "std::process::abort()"}),
    "node": ("FILE.test.js", "const {test} = require('node:test')\n",
             "test('NAME', async () => { await new Promise(r => setTimeout(r, 30)); BODY })\n", JS_BODY),
    "tape": ("FILE.test.js", "const test = require('tape')\n", "test('NAME', t => { t.ok(true); BODY; t.end() })\n",
             {"p": "t.equal(1, 1)", "f": "t.equal(1, 2)", "c": "throw new Error('boom')"}),
    "jest": ("FILE.test.js", "", "test('NAME', () => { BODY })\n", JS_BODY),
    "vitest": ("FILE.test.js", "import {test} from 'vitest'\n", "test('NAME', () => { BODY })\n", JS_BODY),
    "maven": ("src/test/java/FILETest.java", "public class FILETest {\n", "@org.junit.Test public void NAME() { BODY }\n",
              {"p": "", "f": "org.junit.Assert.fail();"}),
}
XML = " >/dev/null 2>&1; cat out.xml"
MODES: dict[str, dict[str, str]] = {
    "go": {"plain": "go test ./...", "verbose": "go test -v ./...", "json": "go test -json ./...", "failfast": "go test -p 1 -failfast ./...",
           "make": "make A='go test ./one' B='go test ./two'"},
    "pytest": {"plain": "pytest", "quiet": "pytest -q --color=yes", "verbose": "pytest -v", "failfast": "pytest -xq", "xdist": "pytest -n2 -v --tb=no",
               "silent": "pytest -qq", "silentfast": "pytest -xqq", "silentmake": "make -s A='pytest -qq test_one.py' B='pytest -qq test_two.py'",
               "make": "make A='pytest -q test_one.py' B='pytest -q test_two.py'", "junit": "pytest --junitxml=out.xml" + XML},
    "unittest": {"plain": "python3 -m unittest", "verbose": "python3 -m unittest -v", "failfast": "python3 -m unittest -f"},
    "cargo": {"plain": "cargo test", "quiet": "cargo test -q", "all": "cargo test --no-fail-fast --color=always -- --color=always"},
    "node": {"tap": "node --test", "spec": "$NEW_NODE --test", "newtap": "$NEW_NODE --test --test-reporter=tap",
             "junit": "$NEW_NODE --test --test-reporter=junit"},
    "tape": {"npm": "npm test"},
    "jest": {"npm": "FORCE_COLOR=1 npm test", "verbose": "jest --verbose --no-cache", "failfast": "jest -i --bail --no-cache"},
    "vitest": {"npm": "FORCE_COLOR=1 npm test", "verbose": "vitest run --reporter=verbose", "failfast": "vitest run --bail=1 --no-cache --no-file-parallelism",
               "junit": "vitest run --reporter=junit --outputFile=out.xml" + XML},
    "maven": {"junit": "mvn -q test >/dev/null 2>&1; cat target/surefire-reports/*.xml | sed '/<property /d;/^\\tat /{/]]>/!d}'"},
}
SCRIPTS = {"tape": "tape *.test.js", "jest": "jest", "vitest": "vitest run"}
COMMON = {
    "go.mod": "module example.com/m\ngo 1.24\n",
    "Makefile": "test:\n\t$(A)\n\t$(B)\n",
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "",
    "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>m</groupId><artifactId>m</artifactId><version>1</version><properties>"
    "<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties><dependencies><dependency>"
    "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>",
}


def sources(runner: str, state: str) -> dict[str, str]:
    path, head, test, bodies = SOURCES[runner]
    files = {}
    for (file, names), letters in zip(FILES.items(), state.split(".")):
        text = head + "".join(test.replace("NAME", n).replace("BODY", bodies.get(c, bodies["p"])) for n, c in zip(names, letters) if c != "-")
        text += ("let let = = 1\n" if "x" in letters else "") + ("}\n" if runner == "maven" else "")
        files[path.replace("FILE", file)] = text.replace("FILE", file)
    return files


def oddities(runner: str) -> dict[str, dict[str, str]]:
    """The projects in odd.txtar, where a file is named RUNNER/CASE/PATH."""
    parts = re.split(r"^-- (.*) --\n", Path("odd.txtar").read_text(), flags=re.M)
    cases: dict[str, dict[str, str]] = {}
    for name, text in zip(parts[1::2], parts[2::2]):
        runners, case, path = name.split("/", 2)
        if runner in runners.split(","):
            cases.setdefault(case, {})[path] = text
    return cases


def record(runner: str) -> None:
    states = STATES[:3] if runner == "maven" else [s for s in STATES if "s" not in s or "s" in SOURCES[runner][3]]
    cases = {state: sources(runner, state) for state in states} | oddities(runner)
    archive = ""
    for case, files in cases.items():
        with tempfile.TemporaryDirectory() as root:
            package = '{"name": "m", "scripts": {"test": "%s"}}' % SCRIPTS.get(runner, "")
            for path, text in (COMMON | {"package.json": package} | files).items():
                Path(root, path).parent.mkdir(parents=True, exist_ok=True)
                Path(root, path).write_text(text)
            if runner in SCRIPTS:
                Path(root, "node_modules").symlink_to(os.environ["NODE_MODULES"])
            for mode, command in MODES[runner].items():
                if mode.endswith("make") and case not in states:
                    continue
                out = subprocess.run(command, shell=True, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
                out = out.replace(root, "/project").replace(os.environ["NODE_MODULES"], "/project/node_modules")
                out = re.sub(r"(\.\./)*(\.\.)?/[\w./-]*/(node_modules|lib/python3\.\d+|bin/python3?[\d.]*|src/(testing|runtime|time))\b", r"/\3", out)
                out = re.sub(r'hostname="[^"]*"', 'hostname="host"', out)
                archive += f"-- {mode} {case} --\n{out.rstrip()}\n"
    Path(runner + ".txtar").write_text(archive)


if __name__ == "__main__":
    for name in sys.argv[1:] or MODES:
        record(name)
