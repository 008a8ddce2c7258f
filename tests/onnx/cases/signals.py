"""Fourier transforms, windows and mel filters."""

import numpy as np
from frame import Array, const, floats, op


def parts(spectrum: Array) -> Array:
    return np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32)


# One product; two and three factors; and a prime, which takes a convolution.
for length in (12, 600, 67 * 64 * 9, 521):
    x = floats(1, length, 2) / np.float32(np.sqrt(length))
    spectrum = np.fft.fft(x.astype(np.float64) @ [1, 1j])
    op("DFT", x, expected=[parts(spectrum)], gradient=length < 600)
    op("DFT", parts(spectrum), inverse=1, expected=[x], gradient=length < 600)
for length in (7, 8, 1024):
    x = floats(2, length, 1) / np.float32(np.sqrt(length))
    half = parts(np.fft.rfft(x[..., 0].astype(np.float64)))
    op("DFT", x, onesided=1, expected=[half], gradient=length < 600)
    op("DFT", half, const(length), onesided=1, inverse=1, expected=[x], gradient=length < 600)
op("DFT", floats(2, 5, 3, 1), const(8), const(1), name="padded")
op("DFT", floats(2, 5, 3, 2), const(3), axis=1, opset=17, name="cut")
op("DFT", floats(2, 3), refused="a real or a complex number")
op("DFT", floats(4, 1), const(2**40), refused="length")

op("STFT", floats(2, 23, 1), const(4), const(floats(6)))
op("STFT", floats(1, 11, 2), const(3), None, const(5), onesided=0)
x = floats(1, 6)
op("STFT", x, const(2), expected=[parts(np.fft.rfft(x[None]))], name="no last axis")
op("STFT", floats(1, 4, 1), const(1), None, const(5), refused="longer than the signal")

for kind in ("HannWindow", "HammingWindow", "BlackmanWindow"):
    op(kind, const(9), opset=17)
    op(kind, const(8), periodic=0)
op("HammingWindow", const(5), alpha=0.6, beta=0.4)
op("HannWindow", const(1), periodic=0, expected=[[0.0]])
op("MelWeightMatrix", const(20), const(400), const(16000), const(20.0), const(7600.0))
op("MelWeightMatrix", const(8), const(16), const(8000), const(9.0), const(1.0), refused="edges")
