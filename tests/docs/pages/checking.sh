# shellcheck shell=bash
verify() {
    ! check_model wrong || return
    with_fault ulp env EQUIGRAD_BACKEND=faulty ./program | sed s/faulty:0/opencl:0/
}
