/* Lists of a kernel's inputs, for OpenCL and CUDA alike. */

/* clang-format off */
#define EACH_OF_0(X)
#define EACH_OF_1(X) X(0)
#define EACH_OF_2(X) X(0) X(1)
#define EACH_OF_3(X) X(0) X(1) X(2)
#define EACH_OF_4(X) X(0) X(1) X(2) X(3)
#define EACH_OF_6(X) X(0) X(1) X(2) X(3) X(4) X(5)
#define EACH_OF_7(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6)
#define EACH_OF_8(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define EACH_OF_16(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
/* clang-format on */
