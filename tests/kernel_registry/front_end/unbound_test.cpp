// What a kernel may leave to be bound: function pointers, and a setup function's arguments.
#include "kernel_registry/signature_codec.hpp"
#include "making.hpp"

namespace kernelcast::testing {
namespace {

TEST_CASE_METHOD(Making, "A function parameter in any spelling calls what it is bound to") {
  const Definition square = c("double square(double x) { return x * x; }");
  const auto check = [&](const Definition& kernel) {
    CHECK(describe(kernel.signature) ==
          "(x: float64) -> float64, after binding (f: (float64) -> float64)");
    CHECK(as<double>(bound(kernel, {{"f", square}})({one(3.0)})) == 81);
  };
  const std::string rest = ", double x) { return f(f(x)); }";
  check(c("double twice(double (*f)(double)" + rest));
  check(c("typedef double F(double); double twice(F f" + rest));
  for (const std::string parameter :
       {"double (&f)(double)", "double (*const& f)(const double&) noexcept"}) {
    CAPTURE(parameter);
    check(cpp(std::string("double twice(").append(parameter).append(rest)));
  }
  check(cpp("#include <functional>\ndouble twice(const std::function<double(double)>& f" + rest));
}

TEST_CASE_METHOD(Making, "A callee takes and returns structs and complex numbers and pointers") {
  const std::string types = "typedef struct { float x; int k; double far[3]; } P;\n";
  const Definition kernel = c(types + R"(
    double run(P (*make)(short, _Complex double), void (*fill)(const double *, int, double *),
               int (*length)(const char *), int (*none)(void)) {
      P p = make(-2, 3 + 4i);
      double sum = 0;
      fill(p.far, 3, &sum);
      return p.x + p.k + sum + length("four") + none();
    })");
  const Definition make = cpp("#include <complex>\n" + types + R"(
    P make(short k, std::complex<double> z) { return {0.5f, k, {z.real(), z.imag(), 100}}; })");
  const Definition fill = c("void f(const double *x, int n, double *s) { while (n--) *s += x[n]; }",
                            {.shapes = "x[n] out s[]"});
  CalledKernel run = bound(kernel, {{"make", make},
                                    {"fill", fill},
                                    {"length", c("int f(const char *s) { return s[3] - 'p'; }")},
                                    {"none", c("int f(void) { return 1000; }")}});
  CHECK(as<double>(run({})) == 0.5 - 2 + 107 + 2 + 1000);
}

TEST_CASE_METHOD(Making, "A function pointer that no kernel could stand for is refused") {
  const auto refusal = [&](const std::string& parameter, const std::string& shapes = "") {
    return error_from([&] { c("void k(" + parameter + ") {}", {.shapes = shapes}); });
  };
  CHECK_THAT(refusal("int (*f)(int, ...)"), Contains("parameter f") && Contains("variadic"));
  CHECK_THAT(refusal("int (*f)()"), Contains("doesn't declare its parameters"));
  CHECK_THAT(refusal("int (*f)(int, char **)"), Contains("in its parameter 2, char * is an"));
  CHECK_THAT(refusal("int *(*f)(int)"), Contains("in what it returns, int * is an address"));
  CHECK_THAT(refusal("int (*f)(int)", "f[3]"), Contains("is a function and so takes no shape"));
  CHECK_THAT(refusal("int (*f)(int), const int *x", "x[f]"), Contains("not an integer"));
}

TEST_CASE("A signature that no binding could complete is refused when it is read") {
  const auto refusal = [](const Parameter& parameter) {
    Buffer packed;
    pack_signature(packed, {.parameters = {parameter}});
    ByteReader reader(packed.span());
    return error_from<FormatError>([&] { unpack_signature(reader); });
  };
  CHECK_THAT(refusal({.role = Role::output, .of_setup = true}), Contains("has an output"));
  CHECK_THAT(refusal({.role = Role::function, .callee = {{Type::of(Kind::int8, 2)}, {}}}),
             Contains("several axes"));
  CHECK_THAT(refusal({.role = static_cast<Role>(5)}), Contains("unknown role"));
}

TEST_CASE_METHOD(Making, "A setup function runs once and fills the parameter of its type") {
  CalledKernel kernel(c(R"(
    static int runs;
    struct Opaque;
    struct Opaque *start(void) { runs += 100; return (struct Opaque *)&runs; }
    int f(int x, const struct Opaque *state) { return x + *(const int *)state; })",
                        {.setup = "start"}));
  CHECK(kernel.describe() == "(x: int32) -> int32");
  CHECK(as<int>(kernel({one(1)})) == 101);
  CHECK(as<int>(kernel({one(2)})) == 102);
  CHECK(int_from(c("void *s(void) { return 0; } int f(void *p, int x) { return p ? 0 : x; }",
                   {.setup = "s"}),
                 7) == 7);
}

TEST_CASE_METHOD(Making, "A setup function may keep pointers to its arguments") {
  const Definition kernel = cpp(R"(
    #include <string>
    #include <vector>
    class Model {
     public:
      Model(const std::string& name, int* table) : name(name), table(table) {}
      virtual ~Model() = default;
      const std::string& name;
      int* table;
    };
    Model* load(const std::string& name, int* table, int n, int (*f)(int)) {
      for (int i = 0; i < n; ++i) table[i] = f(table[i]);
      return new Model(name, table);
    }
    void look(const Model& model, int i, char* text) {
      (model.name + std::to_string(model.table[i])).copy(text, 64);
    })",
                                {.shapes = "table[n] out text[64]", .setup = "load"});
  CHECK(describe(kernel.signature) ==
        "(i: int32) -> string, after binding (name: string, table: int32[n], f: (int32) -> int32)");
  CalledKernel look = bound(kernel, {{"name", characters("a name too long to be kept inline: ")},
                                     {"table", many<int>({1, 2, 3})},
                                     {"f", c("int f(int x) { return 11 * x; }")}});
  CHECK(string_of(look({one(2)})) == "a name too long to be kept inline: 33");
}

TEST_CASE_METHOD(Making, "An entry returns a string after its setup's arguments are bound") {
  const Definition kernel = c(R"(const char *keep(const char *text) { return text; }
                                 const char *f(const char *kept, int i) { return kept + i; })",
                              {.setup = "keep"});
  CHECK(string_of(bound(kernel, {{"text", characters("abcd")}})({one(1)})) == "bcd");
}

TEST_CASE_METHOD(Making, "The entry and its setup function may use the same names") {
  const std::string code = R"(
    const int *start(const int *x, int n, int k) {
      static int sum;
      while (n--) sum += k * x[n];
      return &sum;
    }
    int f(const int *x, int n, const int *sum, int *y) {
      for (int i = 0; i < n; ++i) y[i] = x[i] + *sum;
      return n - 1;
    })";
  const Definition kernel = c(code, {.shapes = "x[n] out y[n]:return", .setup = "start"});
  CalledKernel f = bound(kernel, {{"setup_x", many<int>({1, 2})}, {"k", one(100)}});
  CHECK(elements_of<int>(f({many<int>({1, 2, 3, 4})})) == std::vector{301, 302, 303});

  const auto apart = c(code, {.shapes = "x[a] out y[a] setup_x[b,b]", .setup = "start"});
  CHECK(describe(apart.signature) ==
        "(x: int32[a], n: int32) -> (int32, int32[a]), after binding "
        "(setup_x: int32[b,b], setup_n: int32, k: int32)");
}

TEST_CASE_METHOD(Making, "A setup function that doesn't fit the entry is refused with the reason") {
  const auto refusal = [&](const std::string& code, const std::string& shapes = "") {
    return error_from([&] { c(code, {.entry = "f", .shapes = shapes, .setup = "s"}); });
  };
  const std::string setup = "int *s(int *t) { return t; }\n";
  CHECK_THAT(refusal("void f(void) {}"), Contains("no function s to call as `setup`"));
  CHECK_THAT(refusal("int s(void) { return 1; } void f(int p) {}"),
             Contains("returns int, which is not a pointer"));
  CHECK_THAT(refusal(setup + "void f(long *p) {}"),
             Contains("returns int *, but the entry has no parameter of that type"));
  CHECK_THAT(refusal(setup + "void f(int *p, const int *q) {}"),
             Contains("several parameters of that type: p, q"));
  CHECK_THAT(refusal(setup + "void f(int *p) {}", "out t[1]"), Contains("has only inputs"));
  CHECK_THAT(refusal(setup + "void f(int *p) {}", "t[1] p[2]"), Contains("filled by the setup"));
  CHECK_THAT(error_from([&] { c(setup, {.entry = "s", .setup = "s"}); }), Contains("both"));
}

}  // namespace
}  // namespace kernelcast::testing
