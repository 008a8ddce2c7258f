# shellcheck shell=bash
verify() {
    with_fault flush env EQUIGRAD_BACKEND=faulty xor | sed s/faulty:0/opencl:0/
}
