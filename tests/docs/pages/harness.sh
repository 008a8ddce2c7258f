# shellcheck shell=bash
verify() {
    cat equigrad.digest
    with_fault ulp equigrad check --backends cpu,faulty --ops sinh
    with_fault carry equigrad check --backends cpu,faulty --ops cumsum --fuzz 4 --max-elements 300
}
