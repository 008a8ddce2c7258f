# The math source in dependency order, for backends that compile it at run time.
set(MATH_SOURCES
    bits.h
    divide.h
    coefficients.h
    arithmetic.h
    selection.h
    exp_log.h
    wide.h
    power.h
    erf.h
    gamma.h
    activations.h
    huge_angle.h
    trig.h
    inverse_trig.h
    hyperbolic.h
    inverse_hyperbolic.h)
