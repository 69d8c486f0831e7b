// RUN: planish-opt %s -p 'nn-convert-precision{dtype=fp16 opset=13}' --split-input-file 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REPORT < %t

// CHECK-LABEL: @chain(%x: tensor<2x300xf32>) -> tensor<2x300xf32>
// CHECK-NEXT: nn.constant {{.*}} : tensor<300xf16>
// CHECK-NEXT: nn.cast %x {to = f16}
// CHECK-NEXT: nn.add {{.*}} : tensor<2x300xf16>
// CHECK-NEXT: nn.relu {{.*}} : tensor<2x300xf16>
// CHECK-NEXT: %y = nn.cast {{.*}} {to = f32}
func.func @chain(%x: tensor<2x300xf32>) -> tensor<2x300xf32> {
  %w = nn.constant dense<0.5> : tensor<300xf32>
  %s = nn.add %x, %w : tensor<2x300xf32>
  %y = nn.relu %s : tensor<2x300xf32>
  func.return %y : tensor<2x300xf32>
}

// -----

// The floor makes a row that is hidden whole come out even, as it does in 32 bits.
// CHECK-LABEL: @mask(
// CHECK: nn.constant dense<-1{{.*}}> : tensor<f16>
// CHECK: nn.maximum
// CHECK-NEXT: nn.softmax {{.*}} : tensor<4xf16>
// REPORT: clamped these constants to fit float16:
// REPORT-NEXT: -3e+38 to -10000
func.func @mask(%x: tensor<4xf32>, %hidden: tensor<4xi1>) -> tensor<4xf32> {
  %m = nn.cast %hidden {to = f32} : tensor<4xf32>
  %far = nn.constant dense<-3.0e38> : tensor<f32>
  %bias = nn.multiply %m, %far : tensor<4xf32>
  %s = nn.add %x, %bias : tensor<4xf32>
  %y = nn.softmax %s : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// A float input may hold anything, so the constant is a factor.
// CHECK-LABEL: @not_shown_to_be_a_mask(
// CHECK-NOT: f16
// CHECK: func.return
func.func @not_shown_to_be_a_mask(%x: tensor<4xf32>, %m: tensor<4xf32>) -> tensor<4xf32> {
  %far = nn.constant dense<-1.0e9> : tensor<f32>
  %bias = nn.multiply %m, %far : tensor<4xf32>
  %s = nn.add %x, %bias : tensor<4xf32>
  %y = nn.softmax %s : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @squares_stay_wide(
// CHECK-NEXT: nn.multiply %x, %x : tensor<4xf32>
// CHECK-NEXT: nn.reduce_mean {{.*}} : tensor<1xf32>
// CHECK-NEXT: nn.sqrt {{.*}} : tensor<1xf32>
// CHECK-NEXT: nn.divide {{.*}} : tensor<4xf32>
// CHECK: nn.relu {{.*}} : tensor<4xf16>
// REPORT: kept in 32 bits or more, as float16 could break them: 1 Mul, 1 ReduceMean, 1 Sqrt, 1 Div
func.func @squares_stay_wide(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s = nn.multiply %x, %x : tensor<4xf32>
  %m = nn.reduce_mean %s : tensor<1xf32>
  %r = nn.sqrt %m : tensor<1xf32>
  %q = nn.divide %x, %r : tensor<4xf32>
  %y = nn.relu %q : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @angles_and_steps_stay_wide(
// CHECK-NOT: f16
// CHECK: func.return
func.func @angles_and_steps_stay_wide(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %c = nn.constant dense<3.0> : tensor<f32>
  %a = nn.multiply %x, %c : tensor<4xf32>
  %y = nn.sin %a : tensor<4xf32>
  %b = nn.divide %x, %c : tensor<4xf32>
  %z = nn.floor %b : tensor<4xf32>
  func.return %y, %z : tensor<4xf32>, tensor<4xf32>
}

// -----

// A factor is no mask, so clamping it would change the answer.
// CHECK-LABEL: @large_factor_stays_wide(
// CHECK-NOT: f16
// CHECK: func.return
func.func @large_factor_stays_wide(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = nn.constant dense<100000.0> : tensor<f32>
  %y = nn.multiply %x, %c : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @epsilon_stays_wide(
// CHECK-NOT: f16
// CHECK: func.return
func.func @epsilon_stays_wide(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = nn.constant dense<1.0e-12> : tensor<f32>
  %m = nn.maximum %x, %c : tensor<4xf32>
  %y = nn.log %m : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @running_product(
// CHECK: nn.cum_prod {{.*}} : tensor<1x8xf32>
// CHECK-NEXT: nn.trilu {{.*}} : tensor<1x8xf32>
func.func @running_product(%x: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %axis = nn.constant dense<1> : tensor<i64>
  %p = nn.cum_prod %x, %axis : tensor<1x8xf32>
  %y = nn.trilu %p : tensor<1x8xf32>
  func.return %y : tensor<1x8xf32>
}

// -----

// Epsilons stay in 32 bits, however many there are. One tiny element of a bias does not matter.
// CHECK-LABEL: @tiny_vectors(
// CHECK: %a = nn.add {{.*}} : tensor<300xf32>
// CHECK: %b = nn.add {{.*}} : tensor<2xf32>
// CHECK-NEXT: nn.log %b : tensor<2xf32>
// CHECK: nn.add {{.*}} : tensor<2xf16>
func.func @tiny_vectors(%x: tensor<300xf32>, %z: tensor<2xf32>) -> (tensor<300xf32>, tensor<2xf32>, tensor<2xf32>) {
  %all = nn.constant dense<1.0e-9> : tensor<300xf32>
  %a = nn.add %x, %all : tensor<300xf32>
  %some = nn.constant dense<[1.0e-9, 0.5]> : tensor<2xf32>
  %b = nn.add %z, %some : tensor<2xf32>
  %l = nn.log %b : tensor<2xf32>
  %c = nn.add %z, %some : tensor<2xf32>
  func.return %a, %l, %c : tensor<300xf32>, tensor<2xf32>, tensor<2xf32>
}

// -----

// An operand of unknown type has the type of those that it is tied to.
// NOT-INTERPRETED: the vendor's op is opaque
// CHECK-LABEL: @after_vendor_op(
// CHECK: %[[H:.*]] = nn.cast %h {to = f16}
// CHECK: nn.matmul %[[H]], {{.*}}f16>
// CHECK: %p = nn.power %x, %h
func.func @after_vendor_op(%x: tensor<2x2xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %h = nn.opaque %x {op_type = "Gelu", domain = "com.microsoft"} : tensor<*x!nn.unknown>
  %y = nn.matmul %h, %x : tensor<*xf32>
  %p = nn.power %x, %h : tensor<*xf32>
  func.return %y, %p : tensor<*xf32>, tensor<*xf32>
}

// -----

// A result that nothing reads gets no cast.
// CHECK-LABEL: @unused_result(
// CHECK: nn.split
// CHECK-NEXT: nn.cast
// CHECK-NEXT: func.return
func.func @unused_result(%x: tensor<4xf32>) -> tensor<2xf32> {
  %a, %b = nn.split %x : tensor<2xf32>, tensor<2xf32>
  func.return %b : tensor<2xf32>
}

// -----

// Opset 13 has a Celu for 32 bits alone.
// CHECK-LABEL: @opset_lacks_the_type(
// CHECK-NEXT: %y = nn.celu %x : tensor<4xf32>
// REPORT: opset 13 has no float16 for 1 Celu
func.func @opset_lacks_the_type(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.celu %x : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// Whether `%h` is a float is not known, so its op stays.
// CHECK-LABEL: @may_be_any_float(
// CHECK: %y = nn.eltwise %x, %h
func.func @may_be_any_float(%x: tensor<2x2xf32>) -> tensor<*xf32> {
  %h = nn.opaque %x {op_type = "Gelu", domain = "com.microsoft"} : tensor<*x!nn.unknown>
  %y = nn.eltwise %x, %h {operation = "sum"} : tensor<*xf32>
  func.return %y : tensor<*xf32>
}
