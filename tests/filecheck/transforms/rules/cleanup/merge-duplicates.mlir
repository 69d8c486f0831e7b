// RUN: planish-opt %s -p nn-merge-duplicates --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @subexpressions(
// CHECK: func.return %p, %p, %r, %s
func.func @subexpressions(%a: tensor<8xf32>, %b: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %p = nn.add %a, %b : tensor<8xf32> loc("one")
  %q = nn.add %b, %a : tensor<8xf32> loc("other")
  %r = nn.subtract %a, %b : tensor<8xf32>
  %s = nn.subtract %b, %a : tensor<8xf32>
  func.return %p, %q, %r, %s : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @fields_differ(
// CHECK: func.return %p, %q
func.func @fields_differ(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %p = nn.leaky_relu %x {negative_slope = 0.1 : f32} : tensor<8xf32>
  %q = nn.leaky_relu %x {negative_slope = 0.2 : f32} : tensor<8xf32>
  func.return %p, %q : tensor<8xf32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @constants_by_bits_and_shape(
// CHECK: func.return %a, %a, %c, %d, %e
func.func @constants_by_bits_and_shape() -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<1xf32>, tensor<i32>) {
  %a = nn.constant dense<0.0> : tensor<f32>
  %b = nn.constant dense<0.0> : tensor<f32>
  %c = nn.constant dense<-0.0> : tensor<f32>
  %d = nn.constant dense<0.0> : tensor<1xf32>
  %e = nn.constant dense<0> : tensor<i32>
  func.return %a, %b, %c, %d, %e : tensor<f32>, tensor<f32>, tensor<f32>, tensor<1xf32>, tensor<i32>
}

// -----

// CHECK-LABEL: @equal_shapes(
// CHECK: func.return %p, %p, %r
func.func @equal_shapes(%a: tensor<?xf32, ["n"]>, %b: tensor<?xi32, ["n"]>, %c: tensor<?xf32, ["m"]>) -> (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) {
  %p = nn.shape_of %a : tensor<1xi64>
  %q = nn.shape_of %b : tensor<1xi64>
  %r = nn.shape_of %c : tensor<1xi64>
  func.return %p, %q, %r : tensor<1xi64>, tensor<1xi64>, tensor<1xi64>
}

// -----

// CHECK-LABEL: @unnamed_sizes_differ(
// CHECK: func.return %p, %q
func.func @unnamed_sizes_differ(%a: tensor<?xf32>, %b: tensor<?xf32>) -> (tensor<1xi64>, tensor<1xi64>) {
  %p = nn.shape_of %a : tensor<1xi64>
  %q = nn.shape_of %b : tensor<1xi64>
  func.return %p, %q : tensor<1xi64>, tensor<1xi64>
}

// -----

// CHECK-LABEL: @random_and_opaque_twins(
// CHECK: func.return %p, %q, %r, %s
func.func @random_and_opaque_twins(%shape: tensor<1xi64>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %p = nn.random_uniform %shape : tensor<?xf32>
  %q = nn.random_uniform %shape : tensor<?xf32>
  %r = nn.opaque %p {op_type = "Mystery", domain = "example"} : tensor<?xf32>
  %s = nn.opaque %p {op_type = "Mystery", domain = "example"} : tensor<?xf32>
  func.return %p, %q, %r, %s : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: @only_what_is_in_sight(
// CHECK: %then = nn.add %outer, %x
// CHECK: %else = nn.add %outer, %x
// CHECK: %later = nn.add %outer, %x
func.func @only_what_is_in_sight(%c: tensor<i1>, %x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %outer = nn.floor %x : tensor<8xf32>
  %y = nn.if %c ({
    %again = nn.floor %x : tensor<8xf32>
    %then = nn.add %again, %x : tensor<8xf32>
    nn.yield %then
  }, {
    %else = nn.add %outer, %x : tensor<8xf32>
    nn.yield %else
  }) : tensor<8xf32>
  %later = nn.add %outer, %x : tensor<8xf32>
  func.return %y, %later : tensor<8xf32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @parts_that_are_all_outputs(
// CHECK-COUNT-2: nn.split
func.func @parts_that_are_all_outputs(%x: tensor<4xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %a, %b = nn.split %x : tensor<2xf32>, tensor<2xf32>
  // expected-remark @+1 {{each of several outputs would need a copy}}
  %c, %d = nn.split %x : tensor<2xf32>, tensor<2xf32>
  func.return %a, %b, %c, %d : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
