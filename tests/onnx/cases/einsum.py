"""Einstein's summation, and determinants."""

from frame import floats, integers, op

op("Einsum", floats(2, 3, 2, 4), floats(2, 5, 2, 4), equation="bqhd, bkhd -> bhqk")
op("Einsum", floats(2, 3), floats(2, 4), floats(5, 3, 4), equation="bi,bj,oij->bo")
op("Einsum", floats(2, 1, 2, 3), floats(4, 3, 2), equation="...ij,...jk")
op("Einsum", floats(3), floats(2), equation="a,B")
op("Einsum", floats(3, 2, 3, 3), equation="ijii->ji")
op("Einsum", floats(3, 3), equation="ii")
op("Einsum", floats(2, 1), floats(3, 4), equation="ij,jk->k", name="broadcast depth")
op("Einsum", floats(), floats(2), equation=",i->i")
op("Einsum", integers(2, 3, high=2**20), integers(3, 2, high=2**20), equation="ij,jk->ki")
op("Einsum", floats(2, 3), floats(2, 3), equation="ij,jk", refused="has size 2")
op("Einsum", floats(2, 3), equation="i", refused="does not fit")
op("Einsum", floats(2), equation="i->j", refused="no input has")
op("Einsum", floats(2), equation="i,j", refused="more terms")

op("Det", floats(2, 3, 3))
op("Det", [[1.0, 2.0], [2.0, 4.0]], expected=[0.0], gradient=False)
