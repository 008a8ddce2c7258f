# shellcheck shell=bash
prepare() {
    make_onnx encoder model.onnx encoder models/encoder/model.onnx cosh cosh.onnx
    python3 -c 'import numpy as np
np.save("ids.npy", [[2, 5, 3]])
np.save("mask.npy", [[1, 1, 1]])'
}

verify() {
    xmllint --noout report.xml
    test -s out/states.npy
    equigrad check --backends cpu:portable --onnx model.onnx --against model.digest
    with_fault ulp equigrad check --backends cpu,faulty --onnx cosh.onnx
}
