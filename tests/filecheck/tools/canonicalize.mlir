// xDSL's own canonicalize folds nn constants and removes exact no-ops.
// RUN: xdsl-opt %s -p canonicalize | filecheck %s
// RUN: planish-opt %s -p canonicalize | filecheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT: %[[Y:.*]] = nn.constant dense<8.000000e+00> : tensor<f32>
// CHECK-NEXT: func.return %[[Y]]
func.func @constants() -> tensor<f32> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %four = nn.add %two, %two : tensor<f32>
  %y = nn.multiply %four, %two : tensor<f32>
  func.return %y : tensor<f32>
}

// CHECK-LABEL: @several_results
// CHECK-NEXT: nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: func.return
func.func @several_results() -> (tensor<1xi64>, tensor<1xi64>) {
  %c = nn.constant dense<[1, 2]> : tensor<2xi64>
  %a, %b = nn.split %c : tensor<1xi64>, tensor<1xi64>
  func.return %a, %b : tensor<1xi64>, tensor<1xi64>
}

// CHECK-LABEL: @known_shape
// CHECK-NEXT: nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: func.return
func.func @known_shape(%x: tensor<2x3xf32>) -> tensor<2xi64> {
  %s = nn.shape_of %x : tensor<2xi64>
  func.return %s : tensor<2xi64>
}

// The function keeps its type.
// CHECK-LABEL: @less_sharp_type
// CHECK-NEXT: %[[C:.*]] = nn.constant dense<[2, 4]> : tensor<2xi32>
// CHECK-NEXT: %[[Y:.*]] = nn.identity %[[C]] : tensor<?xi32>
// CHECK-NEXT: func.return %[[Y]]
func.func @less_sharp_type() -> tensor<?xi32> {
  %c = nn.constant dense<[1, 2]> : tensor<2xi32>
  %y = nn.add %c, %c : tensor<?xi32>
  func.return %y : tensor<?xi32>
}

// CHECK-LABEL: @no_ops
// CHECK-NEXT: func.return %x
func.func @no_ops(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %one = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %shape = nn.constant dense<[2, -1]> : tensor<2xi64>
  %a = nn.multiply %one, %x : tensor<2x3xf32>
  %b = nn.identity %a : tensor<2x3xf32>
  %c = nn.reshape %b, %shape : tensor<2x3xf32>
  %d = nn.transpose %c {perm = [0, 1]} : tensor<2x3xf32>
  %e = nn.subtract %d, %zero : tensor<2x3xf32>
  %f = nn.cast %e {to = f32} : tensor<2x3xf32>
  func.return %f : tensor<2x3xf32>
}

// CHECK-LABEL: @not_no_ops
// CHECK: nn.add
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.multiply
func.func @not_no_ops(%x: tensor<2x2xf32>) -> tensor<3x2x2xf32> {
  %zero = nn.constant dense<0.0> : tensor<f32>
  %ones = nn.constant dense<1.0> : tensor<3x2x2xf32>
  %a = nn.add %x, %zero : tensor<2x2xf32>
  %b = nn.transpose %a {perm = [1, 0]} : tensor<2x2xf32>
  %c = nn.multiply %b, %ones : tensor<3x2x2xf32>
  func.return %c : tensor<3x2x2xf32>
}

// CHECK-LABEL: @rounds
// CHECK: nn.exp
func.func @rounds() -> tensor<f32> {
  %c = nn.constant dense<1.5> : tensor<f32>
  %y = nn.exp %c : tensor<f32>
  func.return %y : tensor<f32>
}

// CHECK-LABEL: @random
// CHECK: nn.random_uniform
func.func @random() -> tensor<2xf32> {
  %shape = nn.constant dense<2> : tensor<1xi64>
  %y = nn.random_uniform %shape {seed = 1.0} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @pinned
// CHECK: nn.add
// CHECK-NEXT: nn.identity
// CHECK-NEXT: nn.multiply
// CHECK-NEXT: nn.multiply
func.func @pinned() -> tensor<f32> {
  %one = nn.constant {stop_value_propagation} dense<1.0> : tensor<f32>
  %two = nn.constant dense<2.0> : tensor<f32>
  %a = nn.add %two, %two {stop_value_propagation} : tensor<f32>
  %b = nn.identity %two {stop_value_propagation} : tensor<f32>
  %c = nn.multiply %a, %b : tensor<f32>
  %y = nn.multiply %c, %one : tensor<f32>
  func.return %y : tensor<f32>
}

// CHECK-LABEL: @quantized_weights
// CHECK: nn.dequantize_linear
func.func @quantized_weights() -> tensor<2xf32> {
  %w = nn.constant dense<[1, 2]> : tensor<2xi8>
  %scale = nn.constant dense<0.5> : tensor<f32>
  %y = nn.dequantize_linear %w, %scale : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @unspecified
// CHECK: nn.divide
// CHECK-NEXT: nn.cast
func.func @unspecified() -> (tensor<i32>, tensor<i8>) {
  %zero = nn.constant dense<0> : tensor<i32>
  %large = nn.constant dense<1.0e+30> : tensor<f32>
  %a = nn.divide %zero, %zero : tensor<i32>
  %b = nn.cast %large {to = i8} : tensor<i8>
  func.return %a, %b : tensor<i32>, tensor<i8>
}

// CHECK-LABEL: @grows
// CHECK: nn.broadcast
func.func @grows() -> tensor<100x100xf32> {
  %c = nn.constant dense<1.5> : tensor<f32>
  %shape = nn.constant dense<100> : tensor<2xi64>
  %y = nn.broadcast %c, %shape : tensor<100x100xf32>
  func.return %y : tensor<100x100xf32>
}

// CHECK-LABEL: @weights_not_read
// CHECK: nn.constant #nn.weights<"w">
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.multiply
func.func @weights_not_read(%x: tensor<64x64xf32>) -> (tensor<64x64xf32>, tensor<64x64xf32>) {
  %w = nn.constant #nn.weights<"w"> : tensor<64x64xf32>
  %a = nn.transpose %w {perm = [1, 0]} : tensor<64x64xf32>
  %b = nn.multiply %x, %w : tensor<64x64xf32>
  func.return %a, %b : tensor<64x64xf32>, tensor<64x64xf32>
}
