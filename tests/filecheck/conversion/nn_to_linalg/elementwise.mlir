// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @float_arithmetic(
// CHECK: arith.addf
// CHECK: arith.subf
// CHECK: arith.mulf
// CHECK: arith.divf
// CHECK: arith.maximumf
// CHECK: arith.minimumf
// CHECK: arith.remf
// CHECK: arith.select
// CHECK: math.powf
func.func @float_arithmetic(%a: tensor<?x3xf32, ["n"]>, %b: tensor<?x3xf32, ["n"]>)
    -> (tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %ra = nn.add %a, %b : tensor<?x3xf32, ["n"]>
  %rb = nn.subtract %a, %b : tensor<?x3xf32, ["n"]>
  %rc = nn.multiply %a, %b : tensor<?x3xf32, ["n"]>
  %rd = nn.divide %a, %b : tensor<?x3xf32, ["n"]>
  %re = nn.maximum %a, %b : tensor<?x3xf32, ["n"]>
  %rf = nn.minimum %a, %b : tensor<?x3xf32, ["n"]>
  %rg = nn.fmod %a, %b : tensor<?x3xf32, ["n"]>
  %rh = nn.floor_mod %a, %b : tensor<?x3xf32, ["n"]>
  %ri = nn.power %a, %b : tensor<?x3xf32, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf, %rg, %rh, %ri : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @signed_arithmetic(
// CHECK: arith.addi
// CHECK: arith.subi
// CHECK: arith.muli
// CHECK: arith.maxsi
// CHECK: arith.minsi
// CHECK: arith.andi
// CHECK: arith.ori
// CHECK: arith.xori
func.func @signed_arithmetic(%a: tensor<?xi32, ["n"]>, %b: tensor<?xi32, ["n"]>)
    -> (tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>) {
  %ra = nn.add %a, %b : tensor<?xi32, ["n"]>
  %rb = nn.subtract %a, %b : tensor<?xi32, ["n"]>
  %rc = nn.multiply %a, %b : tensor<?xi32, ["n"]>
  %rd = nn.maximum %a, %b : tensor<?xi32, ["n"]>
  %re = nn.minimum %a, %b : tensor<?xi32, ["n"]>
  %rf = nn.bitwise_and %a, %b : tensor<?xi32, ["n"]>
  %rg = nn.bitwise_or %a, %b : tensor<?xi32, ["n"]>
  %rh = nn.bitwise_xor %a, %b : tensor<?xi32, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf, %rg, %rh : tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @unsigned_arithmetic(
// CHECK: arith.subi
// CHECK: arith.maxui
// CHECK: arith.minui
// CHECK: arith.divui
// CHECK: arith.remui
// CHECK: arith.remui
func.func @unsigned_arithmetic(%a: tensor<?xui8, ["n"]>, %b: tensor<?xui8, ["n"]>)
    -> (tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>) {
  %ra = nn.subtract %a, %b : tensor<?xui8, ["n"]>
  %rb = nn.maximum %a, %b : tensor<?xui8, ["n"]>
  %rc = nn.minimum %a, %b : tensor<?xui8, ["n"]>
  %rd = nn.divide %a, %b : tensor<?xui8, ["n"]>
  %re = nn.fmod %a, %b : tensor<?xui8, ["n"]>
  %rf = nn.floor_mod %a, %b : tensor<?xui8, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf : tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>
}

// -----

// CHECK-LABEL: @signed_division(
// CHECK: arith.divsi
// CHECK: arith.remsi
// CHECK: arith.select
func.func @signed_division(%a: tensor<?x4xi64, ["n"]>)
    -> (tensor<?x4xi64, ["n"]>, tensor<?x4xi64, ["n"]>, tensor<?x4xi64, ["n"]>) {
  %b = nn.constant dense<[3, -3, 2, -7]> : tensor<4xi64>
  %q = nn.divide %a, %b : tensor<?x4xi64, ["n"]>
  %r = nn.fmod %a, %b : tensor<?x4xi64, ["n"]>
  %m = nn.floor_mod %a, %b : tensor<?x4xi64, ["n"]>
  func.return %q, %r, %m : tensor<?x4xi64, ["n"]>, tensor<?x4xi64, ["n"]>, tensor<?x4xi64, ["n"]>
}

// -----

// CHECK-LABEL: @float_comparisons(
// CHECK: arith.cmpf olt
// CHECK: arith.cmpf ole
// CHECK: arith.cmpf ogt
// CHECK: arith.cmpf oge
// CHECK: arith.cmpf oeq
// CHECK: arith.cmpf une
func.func @float_comparisons(%a: tensor<?x3xf32, ["n"]>, %b: tensor<3xf32>)
    -> (tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>) {
  %ra = nn.less %a, %b : tensor<?x3xi1, ["n"]>
  %rb = nn.less_equal %a, %b : tensor<?x3xi1, ["n"]>
  %rc = nn.greater %a, %b : tensor<?x3xi1, ["n"]>
  %rd = nn.greater_equal %a, %b : tensor<?x3xi1, ["n"]>
  %re = nn.equal %a, %b : tensor<?x3xi1, ["n"]>
  %rf = nn.not_equal %a, %b : tensor<?x3xi1, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf : tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>
}

// -----

// CHECK-LABEL: @signed_comparisons(
// CHECK: arith.cmpi slt
// CHECK: arith.cmpi sle
// CHECK: arith.cmpi sgt
// CHECK: arith.cmpi sge
// CHECK: arith.cmpi eq
// CHECK: arith.cmpi ne
func.func @signed_comparisons(%a: tensor<?x3xi8, ["n"]>, %b: tensor<3xi8>)
    -> (tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>) {
  %ra = nn.less %a, %b : tensor<?x3xi1, ["n"]>
  %rb = nn.less_equal %a, %b : tensor<?x3xi1, ["n"]>
  %rc = nn.greater %a, %b : tensor<?x3xi1, ["n"]>
  %rd = nn.greater_equal %a, %b : tensor<?x3xi1, ["n"]>
  %re = nn.equal %a, %b : tensor<?x3xi1, ["n"]>
  %rf = nn.not_equal %a, %b : tensor<?x3xi1, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf : tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>
}

// -----

// CHECK-LABEL: @unsigned_comparisons(
// CHECK: arith.cmpi ult
// CHECK: arith.cmpi ule
// CHECK: arith.cmpi ugt
// CHECK: arith.cmpi uge
// CHECK: arith.cmpi eq
// CHECK: arith.cmpi ne
func.func @unsigned_comparisons(%a: tensor<?x3xui64, ["n"]>, %b: tensor<3xui64>)
    -> (tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>) {
  %ra = nn.less %a, %b : tensor<?x3xi1, ["n"]>
  %rb = nn.less_equal %a, %b : tensor<?x3xi1, ["n"]>
  %rc = nn.greater %a, %b : tensor<?x3xi1, ["n"]>
  %rd = nn.greater_equal %a, %b : tensor<?x3xi1, ["n"]>
  %re = nn.equal %a, %b : tensor<?x3xi1, ["n"]>
  %rf = nn.not_equal %a, %b : tensor<?x3xi1, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf : tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>, tensor<?x3xi1, ["n"]>
}

// -----

// CHECK-LABEL: @logic(
// CHECK: arith.andi
// CHECK: arith.ori
// CHECK: arith.xori
func.func @logic(%a: tensor<?x4xi1, ["n"]>, %b: tensor<4xi1>)
    -> (tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>) {
  %p = nn.logical_and %a, %b : tensor<?x4xi1, ["n"]>
  %q = nn.logical_or %a, %b : tensor<?x4xi1, ["n"]>
  %r = nn.logical_xor %a, %b : tensor<?x4xi1, ["n"]>
  %s = nn.logical_not %a : tensor<?x4xi1, ["n"]>
  %t = nn.equal %a, %b : tensor<?x4xi1, ["n"]>
  func.return %p, %q, %r, %s, %t : tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>
}

// -----

// CHECK-LABEL: @float_functions(
// CHECK: arith.negf
// CHECK: math.absf
// CHECK: arith.select
// CHECK: arith.divf
// CHECK: math.floor
// CHECK: math.ceil
// CHECK: math.roundeven
// CHECK: math.sqrt
// CHECK: math.exp
// CHECK: math.expm1
// CHECK: math.log
// CHECK: math.log1p
// CHECK: math.erf
// CHECK: math.sin
// CHECK: math.asin
// CHECK: math.sinh
// CHECK: math.asinh
// CHECK: math.cos
// CHECK: math.acos
// CHECK: math.cosh
// CHECK: math.acosh
// CHECK: math.tan
// CHECK: math.atan
// CHECK: math.tanh
// CHECK: math.atanh
func.func @float_functions(%x: tensor<?x4xf32, ["n"]>)
    -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %ra = nn.negate %x : tensor<?x4xf32, ["n"]>
  %rb = nn.abs %x : tensor<?x4xf32, ["n"]>
  %rc = nn.sign %x : tensor<?x4xf32, ["n"]>
  %rd = nn.reciprocal %x : tensor<?x4xf32, ["n"]>
  %re = nn.floor %x : tensor<?x4xf32, ["n"]>
  %rf = nn.ceil %x : tensor<?x4xf32, ["n"]>
  %rg = nn.round %x : tensor<?x4xf32, ["n"]>
  %rh = nn.sqrt %x : tensor<?x4xf32, ["n"]>
  %ri = nn.exp %x : tensor<?x4xf32, ["n"]>
  %rj = nn.expm1 %x : tensor<?x4xf32, ["n"]>
  %rk = nn.log %x : tensor<?x4xf32, ["n"]>
  %rl = nn.log1p %x : tensor<?x4xf32, ["n"]>
  %rm = nn.erf %x : tensor<?x4xf32, ["n"]>
  %rn = nn.sin %x : tensor<?x4xf32, ["n"]>
  %ro = nn.asin %x : tensor<?x4xf32, ["n"]>
  %rp = nn.sinh %x : tensor<?x4xf32, ["n"]>
  %rq = nn.asinh %x : tensor<?x4xf32, ["n"]>
  %rr = nn.cos %x : tensor<?x4xf32, ["n"]>
  %rs = nn.acos %x : tensor<?x4xf32, ["n"]>
  %rt = nn.cosh %x : tensor<?x4xf32, ["n"]>
  %ru = nn.acosh %x : tensor<?x4xf32, ["n"]>
  %rv = nn.tan %x : tensor<?x4xf32, ["n"]>
  %rw = nn.atan %x : tensor<?x4xf32, ["n"]>
  %rx = nn.tanh %x : tensor<?x4xf32, ["n"]>
  %ry = nn.atanh %x : tensor<?x4xf32, ["n"]>
  func.return %ra, %rb, %rc, %rd, %re, %rf, %rg, %rh, %ri, %rj, %rk, %rl, %rm, %rn, %ro, %rp, %rq, %rr, %rs, %rt, %ru, %rv, %rw, %rx, %ry : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @signed_functions(
// CHECK: arith.subi
// CHECK: arith.maxsi
// CHECK: arith.select
// CHECK: arith.xori
func.func @signed_functions(%x: tensor<?xi16, ["n"]>)
    -> (tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>) {
  %ra = nn.negate %x : tensor<?xi16, ["n"]>
  %rb = nn.abs %x : tensor<?xi16, ["n"]>
  %rc = nn.sign %x : tensor<?xi16, ["n"]>
  %rd = nn.bitwise_not %x : tensor<?xi16, ["n"]>
  func.return %ra, %rb, %rc, %rd : tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>, tensor<?xi16, ["n"]>
}

// -----

// CHECK-LABEL: @unsigned_functions(
// CHECK-NOT: arith.maxsi
// CHECK: arith.cmpi ugt
func.func @unsigned_functions(%x: tensor<?xui16, ["n"]>)
    -> (tensor<?xui16, ["n"]>, tensor<?xui16, ["n"]>) {
  %a = nn.abs %x : tensor<?xui16, ["n"]>
  %s = nn.sign %x : tensor<?xui16, ["n"]>
  func.return %a, %s : tensor<?xui16, ["n"]>, tensor<?xui16, ["n"]>
}

// -----

// CHECK-LABEL: @classification(
// CHECK: arith.cmpf une
// CHECK: arith.cmpf oeq
func.func @classification(%x: tensor<?x4xf32, ["n"]>)
    -> (tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>) {
  %a = nn.is_nan %x : tensor<?x4xi1, ["n"]>
  %b = nn.is_inf %x : tensor<?x4xi1, ["n"]>
  %c = nn.is_inf %x {detect_negative = false} : tensor<?x4xi1, ["n"]>
  func.return %a, %b, %c : tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>, tensor<?x4xi1, ["n"]>
}

// -----

// CHECK-LABEL: @halves_round_to_even(
// CHECK: math.roundeven
func.func @halves_round_to_even(%x: tensor<f32>) -> tensor<5xf32> {
  %k = nn.constant dense<[0.5, 1.5, 2.5, -0.5, -2.5]> : tensor<5xf32>
  %z = nn.less %x, %x : tensor<i1>
  %s = nn.where %z, %x, %k : tensor<5xf32>
  %r = nn.round %s : tensor<5xf32>
  func.return %r : tensor<5xf32>
}

// -----

// CHECK-LABEL: @narrow_floats_compute_wide(
// CHECK: arith.extf
// CHECK: arith.divf {{.*}} : f32
// CHECK: arith.truncf
func.func @narrow_floats_compute_wide(%a: tensor<?xf16, ["n"]>, %b: tensor<?xf16, ["n"]>)
    -> (tensor<?xf16, ["n"]>, tensor<?xf16, ["n"]>) {
  %r = nn.divide %a, %b : tensor<?xf16, ["n"]>
  %e = nn.exp %a : tensor<?xf16, ["n"]>
  func.return %r, %e : tensor<?xf16, ["n"]>, tensor<?xf16, ["n"]>
}

// -----

// CHECK-LABEL: @doubles(
// CHECK: arith.addf {{.*}} : f64
func.func @doubles(%a: tensor<?xf64, ["n"]>) -> (tensor<?xf64, ["n"]>, tensor<?xf64, ["n"]>) {
  %k = nn.constant dense<0.1> : tensor<f64>
  %r = nn.add %a, %k : tensor<?xf64, ["n"]>
  %e = nn.tanh %a : tensor<?xf64, ["n"]>
  func.return %r, %e : tensor<?xf64, ["n"]>, tensor<?xf64, ["n"]>
}

// -----

// CHECK-LABEL: @small_powers(
// CHECK-NOT: math.powf
// CHECK: arith.mulf
func.func @small_powers(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %k = nn.constant dense<3.0> : tensor<f32>
  %r = nn.power %x, %k : tensor<?xf32, ["n"]>
  func.return %r : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @integer_powers(
// CHECK: arith.muli
// CHECK: math.powf
func.func @integer_powers(%x: tensor<?x4xi32, ["n"]>)
    -> (tensor<?x4xi32, ["n"]>, tensor<?x4xi32, ["n"]>) {
  %k = nn.constant dense<[0, 1, 5, 7]> : tensor<4xi64>
  %h = nn.constant dense<[0.0, 1.0, 2.0, 0.0]> : tensor<4xf32>
  %lo = nn.constant dense<-9> : tensor<i32>
  %hi = nn.constant dense<9> : tensor<i32>
  %a = nn.maximum %x, %lo : tensor<?x4xi32, ["n"]>
  %b = nn.minimum %a, %hi : tensor<?x4xi32, ["n"]>
  %r = nn.power %x, %k : tensor<?x4xi32, ["n"]>
  %s = nn.power %b, %h : tensor<?x4xi32, ["n"]>
  func.return %r, %s : tensor<?x4xi32, ["n"]>, tensor<?x4xi32, ["n"]>
}

// -----

// INPUT: %x = [2, -1, 1, -3, 5, -1]
// INPUT: %k = [-1, -3, -2, 5, 0, 100]
// CHECK-LABEL: @integer_power_of_inputs(
// CHECK: arith.muli
func.func @integer_power_of_inputs(%x: tensor<6xi16>, %k: tensor<6xi8>) -> tensor<6xi16> {
  %r = nn.power %x, %k : tensor<6xi16>
  func.return %r : tensor<6xi16>
}

// -----

// ORDINARY-INPUTS: a float cannot tell whether a huge exponent is odd.
// CHECK-LABEL: @float_to_integer_power(
// CHECK: arith.sitofp
// CHECK: math.powf
func.func @float_to_integer_power(%x: tensor<?xf32, ["n"]>, %k: tensor<?xi32, ["n"]>)
    -> tensor<?xf32, ["n"]> {
  %r = nn.power %x, %k : tensor<?xf32, ["n"]>
  func.return %r : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shifts(
// CHECK: arith.shli
// CHECK: arith.shrui
func.func @shifts(%x: tensor<?x4xui8, ["n"]>) -> (tensor<?x4xui8, ["n"]>, tensor<?x4xui8, ["n"]>) {
  %k = nn.constant dense<[0, 3, 7, 9]> : tensor<4xui8>
  %l = nn.bit_shift %x, %k {direction = "LEFT"} : tensor<?x4xui8, ["n"]>
  %r = nn.bit_shift %x, %k {direction = "RIGHT"} : tensor<?x4xui8, ["n"]>
  func.return %l, %r : tensor<?x4xui8, ["n"]>, tensor<?x4xui8, ["n"]>
}

// -----

// CHECK-LABEL: @casts_from_float(
// CHECK: arith.cmpf une
// CHECK: arith.fptosi
// CHECK: arith.fptoui
// CHECK: arith.truncf
// CHECK: arith.extf
func.func @casts_from_float(%x: tensor<?xf32, ["n"]>)
    -> (tensor<?xi1, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi64, ["n"]>, tensor<?xui64, ["n"]>, tensor<?xf16, ["n"]>, tensor<?xf64, ["n"]>) {
  %lo = nn.constant dense<0.0> : tensor<f32>
  %hi = nn.constant dense<200.0> : tensor<f32>
  %z = nn.greater %x, %lo : tensor<?xi1, ["n"]>
  %w = nn.less %x, %hi : tensor<?xi1, ["n"]>
  %ok = nn.logical_and %z, %w : tensor<?xi1, ["n"]>
  %k = nn.where %ok, %x, %lo : tensor<?xf32, ["n"]>
  %ri1 = nn.cast %x {to = i1} : tensor<?xi1, ["n"]>
  %rui8 = nn.cast %k {to = ui8} : tensor<?xui8, ["n"]>
  %ri32 = nn.cast %k {to = i32} : tensor<?xi32, ["n"]>
  %ri64 = nn.cast %k {to = i64} : tensor<?xi64, ["n"]>
  %rui64 = nn.cast %k {to = ui64} : tensor<?xui64, ["n"]>
  %rf16 = nn.cast %x {to = f16} : tensor<?xf16, ["n"]>
  %rf64 = nn.cast %x {to = f64} : tensor<?xf64, ["n"]>
  func.return %ri1, %rui8, %ri32, %ri64, %rui64, %rf16, %rf64 : tensor<?xi1, ["n"]>, tensor<?xui8, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xi64, ["n"]>, tensor<?xui64, ["n"]>, tensor<?xf16, ["n"]>, tensor<?xf64, ["n"]>
}

// -----

// CHECK-LABEL: @casts_from_signed(
// CHECK: arith.cmpi ne
// CHECK: arith.trunci
// CHECK: arith.extsi
// CHECK: arith.sitofp
func.func @casts_from_signed(%x: tensor<?xi16, ["n"]>)
    -> (tensor<?xi1, ["n"]>, tensor<?xi8, ["n"]>, tensor<?xui16, ["n"]>, tensor<?xui64, ["n"]>, tensor<?xf32, ["n"]>) {
  %ri1 = nn.cast %x {to = i1} : tensor<?xi1, ["n"]>
  %ri8 = nn.cast %x {to = i8} : tensor<?xi8, ["n"]>
  %rui16 = nn.cast %x {to = ui16} : tensor<?xui16, ["n"]>
  %rui64 = nn.cast %x {to = ui64} : tensor<?xui64, ["n"]>
  %rf32 = nn.cast %x {to = f32} : tensor<?xf32, ["n"]>
  func.return %ri1, %ri8, %rui16, %rui64, %rf32 : tensor<?xi1, ["n"]>, tensor<?xi8, ["n"]>, tensor<?xui16, ["n"]>, tensor<?xui64, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @casts_from_unsigned(
// CHECK: arith.extui
// CHECK: arith.uitofp
// CHECK: arith.extui {{.*}} i1 to i64
// CHECK: arith.uitofp {{.*}} i1 to f32
func.func @casts_from_unsigned(%x: tensor<?xui8, ["n"]>, %b: tensor<?xi1, ["n"]>)
    -> (tensor<?xi8, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xi64, ["n"]>, tensor<?xf32, ["n"]>) {
  %ri8 = nn.cast %x {to = i8} : tensor<?xi8, ["n"]>
  %ri32 = nn.cast %x {to = i32} : tensor<?xi32, ["n"]>
  %rf32 = nn.cast %x {to = f32} : tensor<?xf32, ["n"]>
  %p = nn.cast %b {to = i64} : tensor<?xi64, ["n"]>
  %q = nn.cast %b {to = f32} : tensor<?xf32, ["n"]>
  func.return %ri8, %ri32, %rf32, %p, %q : tensor<?xi8, ["n"]>, tensor<?xi32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xi64, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @identity(
// CHECK-NOT: linalg
// CHECK: func.return %x
func.func @identity(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %r = nn.identity %x : tensor<?xf32, ["n"]>
  func.return %r : tensor<?xf32, ["n"]>
}
