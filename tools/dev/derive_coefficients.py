#!/usr/bin/env python3
"""Derives the constants and polynomials of backends/math with Sollya, and prints coefficients.h.

tools/dev/derive_coefficients.py > backends/math/coefficients.h
"""

import itertools
import math
import re
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Fit:
    """Asks for the P that brings `head + x^power * P(x^step)` closest to `function`."""

    name: str
    formula: str
    function: str
    interval: str
    head: str
    power: int
    step: int
    terms: int
    error: str = "relative"
    # Horner's rule takes the lowest terms, where rounding matters; Estrin's scheme, which has
    # the shorter chain of dependent steps, takes the rest.
    horner_terms: int = 0
    # What an absolute error is multiplied by on its way to the result.
    weight: str = "1"


@dataclass(frozen=True)
class Terms:
    """A run of a polynomial's terms, divided by the first one's power, and its C expression."""

    first: int
    last: int
    code: str


# Intervals start at 2^-20 where the quotient that defines the error is 0/0 at zero. They end a
# little past the ideal, since a range reduction picks its multiple from a rounded product.
FITS = [
    Fit(
        name="sin",
        formula="sin r = r + r^3 P(r^2)",
        # Aims a quarter ULP low at pi/2, or rounding errors would carry some results past 1.
        function="sin(x) - 2^-26 * (x / 1.57)^21",
        interval="[2^-20; 1.575]",
        head="x",
        power=3,
        step=2,
        terms=4,
        horner_terms=3,
    ),
    Fit(
        name="cot",
        formula="r cot r = 1 + r^2 P(r^2)",
        function="x / tan(x)",
        interval="[2^-20; 0.789]",
        head="1",
        power=2,
        step=2,
        terms=4,
        horner_terms=3,
    ),
    Fit(
        name="acos",
        formula="acos(1 - t/2) = sqrt(t) (1 + t P(t))",
        # Aims a little high at the end, so that acos 0 is the float nearest to pi/2.
        function="acos(1 - x / 2) / sqrt(x) + 2^-26 * (x / 2)^8",
        interval="[2^-20; 2]",
        head="1",
        power=1,
        step=1,
        terms=8,
    ),
    Fit(
        name="atan",
        formula="atan r = r + r^3 P(r^2)",
        function="atan(x)",
        interval="[2^-20; 1]",
        head="x",
        power=3,
        step=2,
        terms=8,
        horner_terms=2,
    ),
    Fit(
        name="exp",
        formula="e^r = 1 + r P(r)",
        function="exp(x)",
        interval="[-0.3467; 0.3467]",
        head="1",
        power=1,
        step=1,
        terms=6,
    ),
    Fit(
        name="exp2",
        formula="2^r = 1 + r P(r)",
        function="2^x",
        interval="[-0.5; 0.5]",
        head="1",
        power=1,
        step=1,
        terms=5,
        horner_terms=1,
    ),
    Fit(
        name="sinh",
        formula="sinh r = r + r^3 P(r^2)",
        function="sinh(x)",
        interval="[2^-20; 0.6932]",
        head="x",
        power=3,
        step=2,
        terms=3,
        horner_terms=2,
    ),
    Fit(
        name="cosh",
        formula="cosh r = 1 + r^2 P(r^2)",
        function="cosh(x)",
        interval="[2^-20; 0.6932]",
        head="1",
        power=2,
        step=2,
        terms=3,
        horner_terms=2,
    ),
    Fit(
        name="tanh",
        formula="tanh x = x + x^3 P(x^2)",
        function="tanh(x)",
        interval="[2^-20; 0.75]",
        head="x",
        power=3,
        step=2,
        terms=5,
        horner_terms=4,
    ),
    Fit(
        name="log",
        formula="log(1 + m) = m + m^2 P(m)",
        function="log1p(x)",
        interval="[-0.293; 0.4143]",
        head="x",
        power=2,
        step=1,
        terms=8,
        error="absolute",
    ),
    Fit(
        name="log1p",
        formula="log(1 + m) = m + m^2 P(m)",
        function="log1p(x)",
        interval="[-0.293; 0.4143]",
        head="x",
        power=2,
        step=1,
        terms=8,
        horner_terms=1,
    ),
    Fit(
        name="asinh",
        formula="asinh x = x + x^3 P(x^2)",
        function="asinh(x)",
        interval="[2^-20; 0.625]",
        head="x",
        power=3,
        step=2,
        terms=5,
        horner_terms=4,
    ),
    Fit(
        name="acosh",
        formula="acosh(1 + t/2) = sqrt(t) (1 + t P(t))",
        function="acosh(1 + x / 2) / sqrt(x)",
        interval="[2^-20; 0.375]",
        head="1",
        power=1,
        step=1,
        terms=3,
        horner_terms=2,
    ),
    Fit(
        name="atanh",
        formula="atanh r = r + r^3 P(r^2)",
        function="atanh(x)",
        interval="[2^-20; 0.3334]",
        head="x",
        power=3,
        step=2,
        terms=4,
    ),
    Fit(
        name="expm1",
        formula="e^r - 1 = r + r^2 P(r)",
        function="expm1(x)",
        interval="[-0.3467; 0.3467]",
        head="x",
        power=2,
        step=1,
        terms=5,
        horner_terms=1,
    ),
    Fit(
        name="softplus",
        formula="log(1 + e) = e + e^2 P(e)",
        function="log1p(x)",
        interval="[2^-20; 1]",
        head="x",
        power=2,
        step=1,
        terms=9,
        horner_terms=2,
    ),
    Fit(
        name="silu_root",
        formula="1 + t + e^t = d P(d) at t = SILU_ROOT + d",
        function="x + exp(silu_root) * expm1(x)",
        interval="[-0.126; 0.125]",
        head="0",
        power=1,
        step=1,
        terms=4,
    ),
    Fit(
        name="wide_log",
        formula="2 atanh(s/2) = s + s^3 (TWELFTH + P(s^2))",
        function="2 * atanh(x / 2)",
        interval="[2^-20; 0.3433]",
        head="x + single(1/12) * x^3",
        power=3,
        step=2,
        terms=4,
    ),
    Fit(
        name="erf",
        formula="erf x = x + x P(x^2)",
        function="erf(x)",
        interval="[2^-20; 0.875]",
        head="x",
        power=1,
        step=2,
        terms=6,
        horner_terms=2,
    ),
    Fit(
        name="erfc",
        formula="erfc x = 2^P(x)",
        function="log2(erfc(x))",
        interval="[0.875; 4]",
        head="0",
        power=0,
        step=1,
        terms=7,
        error="absolute",
        weight="log(2) * erfc(x)",
        horner_terms=1,
    ),
    Fit(
        name="gelu",
        formula="a Q(a) e^(a^2/2) = q + q^2 P(q), where q = a / (a + 2)",
        function="x * (2 / (1 - x)) * mills(2 * x / (1 - x))",
        interval="[2^-20; 0.883]",
        head="x",
        power=2,
        step=1,
        terms=10,
        horner_terms=3,
    ),
    Fit(
        name="gelu_slope",
        formula="Q(a) e^(a^2/2) - a / sqrt(2 pi) = (GELU_ROOT - a) P(q)",
        function="((mills - x / sqrt(2 * pi)) / (gelu_root - x))(2 * x / (1 - x))",
        interval="[0; 0.883]",
        head="0",
        power=0,
        step=1,
        terms=9,
        horner_terms=3,
    ),
    Fit(
        name="gelu_tanh_root",
        formula="1 + e^-t - a t' = d P(d) at a = GELU_TANH_ROOT + d",
        function="gelu_bend(gelu_tanh_root + x) - gelu_bend(gelu_tanh_root)",
        interval="[-0.753; 0.75]",
        head="0",
        power=1,
        step=1,
        terms=9,
        horner_terms=2,
    ),
    Fit(
        name="sin_pi",
        formula="sin(pi r) / pi = r + r^3 P(r^2)",
        function="sin(pi * x) / pi",
        interval="[2^-20; 0.5]",
        head="x",
        power=3,
        step=2,
        terms=4,
        horner_terms=3,
    ),
    Fit(
        name="lgamma",
        formula="lgamma(2 + v) = (1 + v) v (DIGAMMA_OF_2 + P(v))",
        # Drops the constant term, which is not quite zero.
        function="x * div(series(lgamma(2 + x) / (1 + x)), x)",
        interval="[-1; 1]",
        head="single(digamma(2)) * x",
        power=1,
        step=1,
        terms=13,
        horner_terms=3,
    ),
    Fit(
        name="stirling",
        formula="lgamma x = (x - 1/2) (log x - 1) + P(1/x)",
        function="log(2 * pi) / 2 - 1/2 + stirling_tail",
        interval="[2^-20; 0.3334]",
        head="0",
        power=0,
        step=1,
        terms=5,
        error="absolute",
        horner_terms=1,
    ),
    Fit(
        name="digamma",
        formula="x digamma x = (x - DIGAMMA_ROOT) P(x - 1)",
        function="series((x * digamma / (x - digamma_root))(1 + x))",
        interval="[-1; 1]",
        head="0",
        power=0,
        step=1,
        terms=12,
        horner_terms=3,
    ),
    Fit(
        name="far_digamma",
        formula="digamma(1/t) = t^2 P(t^2) - t/2 - log t",
        function="(diff(stirling))(1 / x + 2) - x / (1 + x) + log(x) - x / 2",
        interval="[2^-20; 0.5]",
        head="0",
        power=2,
        step=2,
        terms=4,
        error="absolute",
    ),
]

CONSTANTS = {
    "TWELFTH": "1/12",
    "TWO_OVER_SQRT_PI": "2 / sqrt(pi)",
    "DIGAMMA_OF_2": "digamma(2)",
}

ASIN_TERMS = 9
TURN_WORDS = 8


def bernoulli(count: int) -> list[Fraction]:
    numbers = [Fraction(1)]
    for n in range(1, count):
        numbers.append(-sum(math.comb(n + 1, k) * numbers[k] for k in range(n)) / Fraction(n + 1))
    return numbers


def definitions() -> str:
    """Sollya has no gamma function. Stirling's series at x + 10 gives it to 60 bits."""
    tail = " + ".join(
        f"({number / (n * (n - 1))}) * x^{n - 1}"
        for n, number in enumerate(bernoulli(17))
        if n > 1 and number
    )
    product = " * ".join(f"(x + {k})" for k in range(10))
    reciprocals = " + ".join(f"1 / (x + {k})" for k in range(10))
    return (
        f"stirling_tail = {tail};"
        "stirling = (x - 1/2) * log(x) - x + log(2 * pi) / 2 + stirling_tail(1 / x);"
        f"lgamma = stirling(x + 10) - log({product});"
        f"digamma = (diff(stirling))(x + 10) - ({reciprocals});"
        "mills = erfc(x / sqrt(2)) / 2 * exp(x^2 / 2);"
        "gelu_gate = sqrt(8 / pi) * (x + 44715 / 10^6 * x^3);"
        "gelu_bend = 1 + exp(-gelu_gate) - x * diff(gelu_gate);"
        "digamma_root = 1.5; silu_root = -1.25; gelu_root = 0.75; gelu_tanh_root = 0.75;"
        "procedure newton(f, at) { return round((x - f / diff(f))(at), 100, RN); };"
        "for step from 1 to 6 do {"
        "  digamma_root = newton(digamma, digamma_root);"
        "  silu_root = newton(1 + x + exp(x), silu_root);"
        "  gelu_root = newton(mills - x / sqrt(2 * pi), gelu_root);"
        "  gelu_tanh_root = newton(gelu_bend, gelu_tanh_root);"
        "};"
        # A Taylor series is far quicker to fit than the function itself.
        "procedure series(f) { return taylorform(f, 45, 0)[0]; };"
    )


def sollya(expressions: list[str], setup: str = "") -> list[Fraction]:
    """Evaluates each expression to 400 bits."""
    script = f"prec = 400!; verbosity = 0!; display = dyadic!; {setup}"
    script += "".join(f"print(round({each}, 400, RN));" for each in expressions)
    script += "quit;\n"
    if re.search("gamma|stirling|_root|mills|gelu", script):
        script = f"prec = 400!; verbosity = 0!; {definitions()} {script}"
    output = subprocess.run(["sollya"], input=script, capture_output=True, text=True, check=True)
    values = []
    for line in output.stdout.split():
        mantissa, _, exponent = line.partition("b")
        values.append(int(mantissa) * Fraction(2) ** int(exponent or 0))
    if len(values) != len(expressions):
        raise RuntimeError(f"Sollya answered: {output.stdout}{output.stderr}")
    return values


def nearest_float(value: Fraction) -> Fraction:
    return Fraction(struct.unpack("f", struct.pack("f", float(value)))[0])


def literal(value: Fraction) -> str:
    return re.sub(r"\.?0*p", "p", float(value).hex()) + "f"


def define(name: str, value: Fraction) -> str:
    text = literal(value)
    return f"#define {name} ({text})" if value < 0 else f"#define {name} {text}"


def float_below(value: Fraction) -> Fraction:
    unit = Fraction(2) ** (math.frexp(value)[1] - 24)
    return value // unit * unit


def split(
    name: str,
    value: Fraction,
    parts: list[str],
    rounded: Callable[[Fraction], Fraction],
) -> Iterator[str]:
    for part in parts:
        yield define(f"{name}_{part}", rounded(value))
        value -= rounded(value)


def factor(name: str, value: Fraction) -> Iterator[str]:
    """Finds two floats whose exact product is `value` to 40 bits."""
    for step in itertools.count():
        first = 1 + Fraction(step, 2**23)
        second = nearest_float(value / first)
        if abs(first * second / value - 1) < 2**-40:
            yield define(f"{name}_FACTOR", first)
            yield define(f"{name}_COFACTOR", second)
            return


def constants() -> Iterator[str]:
    pi, ln2, root_half = sollya(["pi", "log(2)", "sqrt(1/2)"])
    yield define("ONE_OVER_PI", nearest_float(1 / pi))
    yield define("ONE_OVER_LN2", nearest_float(1 / ln2))
    yield define("SQRT_HALF", nearest_float(root_half))
    for name, value in zip(CONSTANTS, sollya(list(CONSTANTS.values())), strict=True):
        yield define(name, nearest_float(value))
    yield "\n/* Sums of floats. Every part of pi is positive, so subtracting 0 pi keeps -0. */"
    yield from split("PI", pi, ["HIGH", "MIDDLE", "LOW"], float_below)
    yield from split("LN2", ln2, ["HIGH", "LOW"], nearest_float)
    for root in ["digamma_root", "silu_root", "gelu_root", "gelu_tanh_root"]:
        yield from split(root.upper(), sollya([root])[0], ["HIGH", "LOW"], nearest_float)
    for name, power in [("GELU_LINEAR", 1), ("GELU_CUBIC", 3)]:
        coefficient = sollya([f"coeff(expand(gelu_gate), {power})"])[0]
        yield from split(name, coefficient, ["HIGH", "LOW"], nearest_float)
    yield "\n/* A product of floats, so that one FMA adds pi to 40 bits. */"
    yield from factor("PI", pi)
    yield "\n/* 1/(2 pi) in base 2^32. Word 0 is the integer part. */"
    for word in range(TURN_WORDS):
        digits = math.floor(2 ** (32 * word) / (2 * pi)) % 2**32
        yield f"#define TURNS_PER_RADIAN_{word} 0x{digits:08x}u"


def function(name: str, coefficients: list[Fraction], horner_terms: int = 0) -> Iterator[str]:
    """Yields a C function that evaluates a polynomial."""
    statements = []

    def join(low: Terms, power: str, high: Terms) -> Terms:
        joined = Terms(low.first, high.last, f"terms{low.first}_{high.last}")
        statements.append(f"vfloat {joined.code} = v_fma({high.code}, {power}, {low.code});")
        return joined

    terms = [Terms(index, index, literal(each)) for index, each in enumerate(coefficients)]
    level = terms[horner_terms:]
    power, width = "x", 1
    # Three groups finish as soon by Horner's rule as by another round, and save a squaring.
    while len(level) > 3:
        pairs = [join(level[at], power, level[at + 1]) for at in range(0, len(level) - 1, 2)]
        level = pairs + level[2 * len(pairs) :]
        width *= 2
        statements.append(f"vfloat x{width} = {power} * {power};")
        power = f"x{width}"
    value = level.pop()
    for low in reversed(level):
        value = join(low, power, value)
    for low in reversed(terms[:horner_terms]):
        value = join(low, "x", value)

    yield f"MATH_FUNCTION vfloat {name}_polynomial(vfloat x)\n{{"
    yield from (f"    {statement}" for statement in statements[:-1])
    yield f"    return {statements[-1].partition(' = ')[2]}\n}}"


def polynomial(fit: Fit) -> Iterator[str]:
    powers = [fit.power + fit.step * term for term in range(fit.terms)]
    monomials = ", ".join(map(str, powers))
    error = "p / f - 1" if fit.error == "relative" else f"(p - f) * {fit.weight}"
    # Given a polynomial, fpminimax looks for one of floats that meets f at the same points.
    guide = "" if fit.weight == "1" else f", floating, remez(f * w, [|{monomials}|], domain, w)"
    *coefficients, worst = sollya(
        [f"coeff(p - ({fit.head}), {power})" for power in powers]
        + [f"dirtyinfnorm({error}, domain)"],
        f"f = {fit.function}; w = {fit.weight}; domain = {fit.interval};"
        f"p = fpminimax(f, [|{monomials}|], [|single...|], domain, {fit.error}, {fit.head}{guide});",
    )
    interval = fit.interval.replace("2^-20", "0").replace(";", ",")
    yield f"\n/* {fit.formula} on {interval}; {fit.error} error {float(worst):.1e}. */"
    yield from function(fit.name, coefficients, fit.horner_terms)


def asin_polynomials() -> Iterator[str]:
    """Fits asin(x)/x in t, on the basis t, t^2, t z, t^2 z, t z^2 ... where z = x^2 = 2t - t^2."""
    basis = [f"x^{1 + index % 2} * (2 * x - x^2)^{index // 2}" for index in range(ASIN_TERMS)]
    # Aims a little high at the end, so that asin 1 is the float nearest to pi/2.
    setup = (
        "f = acos(1 - x) / sqrt(2 * x - x^2) + 2^-25 * x^8; domain = [2^-20; 1];"
        f"p = fpminimax(f, [|{', '.join(basis)}|], [|single...|], domain, relative, 1); rest = p;"
    )
    # Sollya multiplies the basis out. Its degrees all differ, so it peels off from the top.
    for index, each in reversed(list(enumerate(basis))):
        setup += f"c{index} = coeff(rest, {index + 1}) / coeff({each}, {index + 1});"
        setup += f"rest = rest - c{index} * {each};"
    *coefficients, worst = sollya(
        [f"c{index}" for index in range(ASIN_TERMS)] + ["dirtyinfnorm(p / f - 1, domain)"],
        setup,
    )
    yield "\n/* asin x = x + x t (first(x^2) + t second(x^2)) on [0, 1], with t = 1 - sqrt(1 - x^2);"
    yield f" * relative error {float(worst):.1e}. */"
    yield from function("asin_first", coefficients[::2])
    yield ""
    yield from function("asin_second", coefficients[1::2])


def main() -> None:
    print(
        "/* Constants and polynomials. Written by tools/dev/derive_coefficients.py: do not edit. */"
    )
    print("#ifndef EG_MATH_COEFFICIENTS_H\n#define EG_MATH_COEFFICIENTS_H\n")
    print(*constants(), sep="\n")
    for fit in FITS:
        print(*polynomial(fit), sep="\n")
    print(*asin_polynomials(), sep="\n")
    print("\n#endif")


if __name__ == "__main__":
    main()
