#!/usr/bin/env python3
"""test_commands.py EQUIGRAD: `check --onnx`, `bench --onnx`, `run` and `inspect`, as users meet
them. The backend `faulty` plants the differences that `check` must trace."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

sys.dont_write_bytecode = True
import make_cases  # isort: skip  # ends the test if a package is missing
import frame
import numpy as np
import onnx
from frame import const, floats, model, node, op
from onnx import numpy_helper

TOOL = str(Path(sys.argv.pop(1)).resolve())
CHAIN = [
    node("Sin", "x", "a"),
    node("Mul", "a w", "b"),
    node("Cosh", "b", "c"),
    node("Neg", "c", "d"),
    node("Transpose", "d", "y"),
]


def write(folder: str) -> Path:
    """Writes the latest case."""
    make_cases.write_case(frame.families[-1].cases[-1], Path(folder))
    return Path(folder)


def chain(folder: str, **keywords: Any) -> Path:
    model("chain", CHAIN, {"x": floats(3, 7), "w": const(floats(7))}, **keywords)
    return write(folder)


def save_tensor(path: Path, value: Any, name: str = "") -> None:
    onnx.save_tensor(numpy_helper.from_array(frame.array(value), name), path)


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        os.chdir(scratch.name)

    def expect(self, status: int, pattern: str, words: str, *more: str, fault: str = "") -> str:
        """Returns the standard output. The pattern may match stderr too."""
        run = subprocess.run(
            [TOOL, *words.split(), *more],
            capture_output=True,
            text=True,
            env={**os.environ, "EQUIGRAD_TEST_FAULT": fault},
            check=False,
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        self.assertRegex(run.stdout + run.stderr, pattern)
        self.assertNotIn("\x1b", run.stdout + run.stderr)
        return run.stdout

    def check(self, status: int, pattern: str, words: str, *more: str, fault: str = "") -> Any:
        """Returns the JSON report."""
        command = f"check --json - --backends {words}"
        return json.loads(self.expect(status, pattern, command, *more, fault=fault))

    def test_agreement(self) -> None:
        chain("m", more=[{"x": floats(3, 7)}, {"x": floats(2, 7)}])
        report = self.check(0, "set_2: as expected, same bits", "cpu,faulty --onnx m")
        self.assertEqual((report["status"], report["passed"]), ("passed", 3))
        self.assertEqual(len({row["hash"] for row in report["models"]}), 3)

    def test_first_node_is_blamed(self) -> None:
        chain("m")
        pattern = 'in Cosh on faulty:0: .* number 2, "Cosh_c"\n.*element 20 \\[2,6\\]'
        report = self.check(1, pattern, "cpu,faulty --onnx m --junit r.xml", fault="ulp")
        failure = report["failures"][0]
        self.assertEqual((failure["op"], failure["output"], failure["element"]), ("Cosh", "c", 20))
        want = np.float32(failure["want"])
        self.assertEqual(np.float32(failure["got"]), np.nextafter(want, np.float32(0)))
        self.assertEqual(len(ElementTree.parse("r.xml").findall(".//failure")), 1)
        again = subprocess.run(failure["command"], shell=True, capture_output=True, check=False)
        self.assertEqual(again.returncode, 1)
        self.check(1, pattern, "faulty --onnx m", fault="ulp")

    def test_node_is_blamed_past_the_first_windows(self) -> None:
        nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in range(24)]
        nodes += [node("Sub", "v24 v1", "a"), node("Cosh", "a", "b"), node("Neg", "b", "y")]
        model("long", nodes, {"v0": floats(2**20 + 1)}, expected=[])
        write("m")
        self.check(1, 'number 25, "Cosh_b"', "cpu,faulty --onnx m", fault="ulp")

    def test_fault_of_fusion_is_found(self) -> None:
        nodes = [node("Neg", "x", "a"), node("Abs", "a", "b"), node("Sqrt", "b", "c")]
        model("fused", [*nodes, node("Transpose", "c", "y")], {"x": floats(3, 7)})
        write("m")
        self.check(1, "MISMATCH in Sqrt", "cpu,faulty --onnx m", fault="fused")
        self.check(1, "MISMATCH in the replay on faulty", "cpu,faulty --onnx m", fault="late")

    def test_inexact_device_fails(self) -> None:
        chain("m")
        self.check(1, "not bit-exact", "cpu,faulty --onnx m", fault="flush")

    def test_expected_outputs(self) -> None:
        op("Identity", [1.0, np.nan, np.inf, 0.0])
        output = write("m") / "test_data_set_0/output_0.pb"
        for status, pattern, value, options in [
            (0, "as expected", [1.0009, np.nan, np.inf, -0.0], ""),
            (1, "element 0 .*1, but 1.00.* is expected", [1.0011, np.nan, np.inf, 0], ""),
            (0, "as expected", [1.0011, np.nan, np.inf, 0], "--rtol 2e-3"),
            (1, "element 1", [1.0, 0, np.inf, 0], "--atol 1e30"),
            (1, "element 2", [1.0, np.nan, -np.inf, 0], ""),
            (1, "element 3", [1.0, np.nan, np.inf, 2e-7], ""),
            (0, "as expected", [1.0, np.nan, np.inf, 2e-7], "--atol 1e-6"),
            (1, r"float32 \{4\}, but float32 \{1,4\}", [[1.0, np.nan, np.inf, 0]], ""),
            (1, r"but int64 \{4\}", [1, 2, 3, 4], ""),
        ]:
            save_tensor(output, value)
            self.check(status, pattern, f"cpu --onnx m {options}")
        output.unlink()
        self.check(2, "nothing was compared", "cpu --onnx m")
        self.check(0, "same bits", "cpu,faulty --onnx m")

    def test_tolerances_by_type(self) -> None:
        op("Identity", [2**60], expected=[[2**60 + 1]])
        write("integers")
        self.check(1, "1152921504606846976, but 1152921504606846977", "cpu --onnx integers")
        for folder, steps, status in [("near", 2, 0), ("far", 3, 1)]:
            wanted = np.array([1 + steps / 128], frame.bfloat16)
            op("Identity", np.ones(1, frame.bfloat16), expected=[wanted])
            write(folder)
            self.check(status, "expected", f"cpu --onnx {folder}")

    def test_inputs_by_name_or_position(self) -> None:
        op("Sub", [5.0], [3.0])
        data = write("m") / "test_data_set_0"
        for first, second in [((3.0, "x1"), (5.0, "x0")), ((5.0, ""), (3.0, "other"))]:
            for number, (value, name) in enumerate([first, second]):
                save_tensor(data / f"input_{number}.pb", [value], name)
            self.check(0, "as expected", "cpu --onnx m")
        save_tensor(data / "input_2.pb", [1.0])
        self.check(2, "input_2.pb: the model has no input", "cpu --onnx m")

    def test_bad_models_leave_the_others(self) -> None:
        chain("good")
        (chain("cut") / "model.onnx").write_bytes(Path("good/model.onnx").read_bytes()[:50])
        (chain("bad_data") / "test_data_set_0/input_0.pb").write_bytes(b"\xff\xff")
        op("Frobnicate", [1.0], expected=[])
        write("lacking")
        words = "cpu --junit r.xml --onnx cut lacking absent bad_data good"
        report = self.check(2, "ERROR +lacking: .*Frobnicate", words)
        self.assertEqual([row["status"] for row in report["models"]], ["error"] * 4 + ["passed"])
        self.assertEqual(len(ElementTree.parse("r.xml").findall(".//error")), 5)
        self.check(1, "1 failed, 1 could not", "cpu,faulty --onnx cut good", fault="ulp")

    def test_names_stay_text(self) -> None:
        name = '<b>&"\x1b[31m\n'
        model("odd", [node("Cosh", "x", "y")], {"x": floats(21)})
        frame.families[-1].cases[-1].proto.graph.node[0].name = name
        write(name)
        report = self.check(1, r"\\x1b", "cpu,faulty --junit r.xml --onnx", name, fault="ulp")
        self.assertEqual(report["failures"][0]["node_name"], name)
        self.assertFalse(ElementTree.parse("r.xml").findall(".//b"))

    def test_digests(self) -> None:
        chain("m")
        chain("other")
        self.check(1, "not written", "cpu,faulty --onnx m --save-digest d", fault="ulp")
        self.check(0, "ok", "cpu --onnx m --save-digest d")
        shutil.copytree("m", "moved")
        Path("d").write_bytes(b"\xef\xbb\xbf" + Path("d").read_bytes().replace(b"\n", b"\r\n"))
        self.check(0, "same bits", "faulty --onnx moved --against d")
        self.check(1, '"Cosh_c"\n.*element 20', "faulty --onnx m --against d", fault="ulp")
        self.check(2, "another model", "cpu --onnx other --against d")
        save_tensor(Path("moved/test_data_set_0/input_0.pb"), floats(3, 7))
        self.check(2, "other inputs", "cpu --onnx moved --against d")
        self.check(2, "of ONNX models", "cpu --against d")

        # As if the machine that saved the digest had gone wrong from the third node on.
        lines = [line.split() for line in Path("d").read_text().splitlines()[1:]]
        spoilt = [[w[0], "0" * 16] if w[0] in ("outputs", "2", "3", "4") else w for w in lines]
        Path("d").write_text("".join(" ".join(words) + "\n" for words in spoilt))
        self.check(1, 'number 2, "Cosh_c"\n.*in the digest', "cpu --onnx m --against d")
        Path("d").write_text("".join(" ".join(words) + "\n" for words in lines[:-1]))
        self.check(2, "cut short", "cpu --onnx m --against d")

    def test_digest_tells_external_weights_apart(self) -> None:
        model(
            "product", [node("MatMul", "x w", "y")], {"x": floats(2, 4), "w": const(floats(4, 3))}
        )
        path = write("m") / "model.onnx"
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
        self.check(0, "ok", "cpu --onnx m --save-digest d")
        Path("m/w").write_bytes(floats(4, 3).tobytes())
        self.check(2, "other weights", "cpu --onnx m --against d")

    def test_random_model(self) -> None:
        op("RandomNormalLike", floats(9), expected=[])
        write("m")
        self.check(0, "same bits", "cpu,faulty --onnx m --save-digest d")
        self.check(0, "same bits", "cpu --onnx m --against d")

    def test_drawn_and_given_inputs(self) -> None:
        text = "g (float[n, t] x, int64[n, t] mask) => (float[n, t] y) "
        text += "{ m = Cast<to = 1>(mask) y = Mul(x, m) }"
        onnx.save(onnx.helper.make_model(onnx.parser.parse_graph(text)), "m.onnx")
        words = "cpu,faulty --onnx m.onnx"
        first = self.check(0, r'"mask": int64 \{2,32\}', words)["models"][0]["hash"]
        self.assertEqual(self.check(0, "ok", words)["models"][0]["hash"], first)
        self.assertNotEqual(self.check(0, "ok", f"{words} --seed 1")["models"][0]["hash"], first)
        self.check(0, r"int64 \{2,5\}", f"{words} --dim t=5")
        self.check(2, "--dim u=5 had no effect", f"{words} --dim u=5")
        np.save("x.npy", floats(3, 4))
        self.check(0, r"int64 \{3,4\}", f"{words} --input x=x.npy")

    def test_bad_usage(self) -> None:
        for words, pattern in [
            ("check --onnx", "needs a value"),
            ("check --onnx m --fuzz 1", "does not go with --onnx"),
            ("check --onnx m --rtol -1", "0 or more"),
            ("check --onnx m --atol nan", "0 or more"),
            ("check --rtol 1", "need --onnx"),
            ("check --onnx m --dim 3", "NAME=N"),
            ("bench --onnx m --pytorch python", "does not go with"),
            ("bench --onnx absent", "absent"),
            ("run", "needs a model"),
            ("run m --input x", "NAME=FILE"),
            ("run a b", "one model"),
        ]:
            self.expect(2, pattern, words)

    def test_bench(self) -> None:
        chain("m")
        report = json.loads(self.expect(0, "rate", "bench --onnx m --json --seconds 0"))
        (result,) = report["results"]
        self.assertAlmostEqual(result["rate"] * result["ns"] / 1e9, 1, places=2)
        self.assertEqual(result["hash"], self.check(0, "ok", "cpu --onnx m")["models"][0]["hash"])
        self.expect(2, "(?s)runs/s.*  m\n.*absent", "bench --onnx absent m --seconds 0")

    def identity(self, dtype: Any) -> None:
        shutil.rmtree("m", ignore_errors=True)
        port = onnx.helper.make_tensor_value_info
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        x, y = (port(name, kind, None) for name in "xy")
        body = onnx.helper.make_graph([node("Identity", "x", "y")], "g", [x], [y])
        onnx.save(onnx.helper.make_model(body), "m.onnx")

    def through_identity(self, value: frame.Array, version: tuple[int, int] = (1, 0)) -> Any:
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, value, version)
        self.expect(0, "y: .*hash [0-9a-f]{16}", "run m.onnx --input x=x.npy --output out/deep")
        return np.load("out/deep/y.npy")

    def test_run_keeps_every_type_and_layout(self) -> None:
        for code in ["f4", "f2", "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]:
            self.identity(code)
            value = np.arange(-12, 12).reshape(2, 3, 4).astype(code)
            for given in [value, np.asfortranarray(value.astype(">" + code))]:
                np.testing.assert_array_equal(self.through_identity(given), value, strict=True)
        self.identity("f4")
        for value, version in [(floats(), (1, 0)), (floats(0, 2), (2, 0)), (floats(3), (3, 0))]:
            np.testing.assert_array_equal(self.through_identity(value, version), value, strict=True)
        self.identity(frame.bfloat16)
        value = floats(5, dtype=frame.bfloat16)
        np.testing.assert_array_equal(self.through_identity(value), value.astype("f4"), strict=True)

    def test_run_converts_by_rule(self) -> None:
        self.identity("f4")
        self.assertEqual(self.through_identity(np.array([0.1])), np.float32(0.1))
        np.save("x.npy", [1])
        self.expect(2, "holds int64, but the input is float32", "run m.onnx --input x=x.npy")
        self.identity("i4")
        self.assertEqual(self.through_identity(np.array([-(2**31)])), -(2**31))
        for value in [np.array([0, 2**31]), np.array([0, 2**64 - 1], "u8")]:
            np.save("x.npy", value)
            self.expect(2, "element 1 does not fit", "run m.onnx --input x=x.npy")

    def test_run_refuses_bad_files(self) -> None:
        self.identity("f4")
        np.save("x.npy", floats(4))
        whole = Path("x.npy").read_bytes()
        for contents, pattern in [
            (b"", "not a .npy"),
            (b"PK\x03\x04", "archive"),
            (whole[:20], "cut short in its header"),
            (whole[:-1], "cut short in its elements"),
            (whole + b"\0", "more elements"),
            (whole.replace(b"<f4", b"<c8"), '"<c8"'),
            (whole.replace(b"(4,), }" + b" " * 9, b"(4000000000,), }"), "cut short|too large"),
        ]:
            Path("x.npy").write_bytes(contents)
            self.expect(2, f"x.npy: .*({pattern})", "run m.onnx --input x=x.npy")
        Path("y.npy").write_bytes(whole)
        self.expect(2, "needs --input x=", "run m.onnx")
        self.expect(2, "given twice", "run m.onnx --input x=y.npy x=y.npy")
        self.expect(2, "the run reads it", "run m.onnx --input x=y.npy --output .")
        self.expect(2, "Not a directory", "run m.onnx --input x=y.npy --output y.npy")

    def test_run_names_files_safely(self) -> None:
        names = ["a/b", "a_b", "../up", "A_B", "-x"]
        nodes = [node("Constant", "", name, value_int=i) for i, name in enumerate(names)]
        model("names", nodes, {}, " ".join(names))
        write("m")
        self.expect(0, "a/b: int64", "run m/model.onnx --output out")
        saved = {path.name: int(np.load(path)) for path in Path("out").iterdir()}
        wanted = {"a_b-0.npy": 0, "a_b.npy": 1, "_._up.npy": 2, "A_B-3.npy": 3, "_x.npy": 4}
        self.assertEqual(saved, wanted)

    def test_inspect(self) -> None:
        chain("m")
        shutil.copy("m/model.onnx", "no_suffix")
        for path in ["m/model.onnx", "m", "no_suffix"]:
            self.expect(0, r"(?s)x: float32 \{3,7\}.*1  Cosh.*weights: 7,", f"inspect {path}")
        nodes = [node("Frobnicate", "x", "a"), node("own.Twiddle", "a", "y")]
        model("lacking", nodes, {"x": [1.0]}, expected=[])
        write("lacking")
        self.expect(2, "(?s)not supported:.*Frobnicate.*Twiddle", "inspect lacking/model.onnx")
        Path("empty.onnx").touch()
        self.expect(2, "empty.onnx", "inspect empty.onnx")


if __name__ == "__main__":
    unittest.main()
