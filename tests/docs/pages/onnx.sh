# shellcheck shell=bash
prepare() {
    make_onnx classifier model.onnx classifier resnet18.onnx unknown novel.onnx
    python3 -c 'import numpy as np; np.save("cat.npy", np.ones((1, 3, 224, 224), np.float32))'
}

verify() {
    test -s out/scores.npy
}
