// RUN: planish-opt %s -p nn-fuse-activations --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @shifted(
// CHECK: nn.softmax %x {axis = 1 : i64}
// CHECK-NEXT: func.return
func.func @shifted(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_max %x, %c0 : tensor<?x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.exp %v1 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.reduce_sum %v2, %c1 : tensor<?x1xf32, ["n"]>
  %v4 = nn.divide %v2, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reciprocal_with_axis_put_back(
// CHECK: nn.softmax %x {axis = 0 : i64}
// CHECK-NEXT: func.return
func.func @reciprocal_with_axis_put_back(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.exp %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %v1 = nn.reduce_sum %v0, %c0 {keepdims = false} : tensor<4xf32>
  %c1 = nn.constant dense<0> : tensor<1xi64>
  %v2 = nn.unsqueeze %v1, %c1 : tensor<1x4xf32>
  %v3 = nn.reciprocal %v2 : tensor<1x4xf32>
  %v4 = nn.multiply %v0, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shifted_along_another_axis(
// CHECK: nn.reduce_max %x, %{{.*}}
// CHECK: nn.subtract %x, %{{.*}}
// CHECK: nn.softmax %{{.*}} {axis = 1 : i64}
// CHECK-NEXT: func.return
func.func @shifted_along_another_axis(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %v0 = nn.reduce_max %x, %c0 : tensor<1x4xf32>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.exp %v1 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.reduce_sum %v2, %c1 : tensor<?x1xf32, ["n"]>
  %v4 = nn.divide %v2, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @sum_does_not_line_up(
// CHECK-NOT: nn.{{softmax|log_softmax}}
func.func @sum_does_not_line_up(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %v0 = nn.exp %x : tensor<4x4xf32>
  %c0 = nn.constant dense<1> : tensor<1xi64>
  %v1 = nn.reduce_sum %v0, %c0 {keepdims = false} : tensor<4xf32>
  %v2 = nn.divide %v0, %v1 : tensor<4x4xf32>
  func.return %v2 : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @two_axes(
// CHECK-NOT: nn.{{softmax|log_softmax}}
func.func @two_axes(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.exp %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<[0, 1]> : tensor<2xi64>
  %v1 = nn.reduce_sum %v0, %c0 : tensor<1x1xf32>
  %v2 = nn.divide %v0, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @powers_in_use(
// CHECK-NOT: nn.{{softmax|log_softmax}}
func.func @powers_in_use(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %v0 = nn.exp %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @below {{is also used by}}
  %v1 = nn.reduce_sum %v0, %c0 : tensor<?x1xf32, ["n"]>
  %v2 = nn.divide %v0, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2, %v0 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @log_of_sum(
// CHECK: nn.log_softmax %x {axis = 1 : i64}
// CHECK-NEXT: func.return
func.func @log_of_sum(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_max %x, %c0 : tensor<?x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.exp %v1 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_sum %v2, %c1 : tensor<?x1xf32, ["n"]>
  %v4 = nn.log %v3 : tensor<?x1xf32, ["n"]>
  %v5 = nn.subtract %v1, %v4 : tensor<?x4xf32, ["n"]>
  func.return %v5 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @log_sum_exp(
// CHECK: nn.log_softmax %x {axis = 0 : i64}
// CHECK-NEXT: func.return
func.func @log_sum_exp(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %v0 = nn.reduce_log_sum_exp %x, %c0 : tensor<1x4xf32>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @log_of_softmax(
// CHECK: nn.log_softmax %x
// CHECK-NEXT: func.return
func.func @log_of_softmax(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.softmax %x : tensor<?x4xf32, ["n"]>
  %v1 = nn.log %v0 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @softmax_in_use(
// CHECK-NOT: nn.log_softmax
func.func @softmax_in_use(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %v0 = nn.softmax %x : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{is also used by}}
  %v1 = nn.log %v0 : tensor<?x4xf32, ["n"]>
  func.return %v1, %v0 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @first_axis_at_an_old_opset
// CHECK-NOT: nn.softmax
builtin.module attributes {nn.opsets = {ai.onnx = 11}} {
  func.func @first_axis_at_an_old_opset(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
    %e = nn.exp %x : tensor<2x4xf32>
    %axis = nn.constant dense<0> : tensor<1xi64>
    // expected-remark @+1 {{before opset 13 the axis must be the last}}
    %s = nn.reduce_sum %e, %axis : tensor<1x4xf32>
    %y = nn.divide %e, %s : tensor<2x4xf32>
    func.return %y : tensor<2x4xf32>
  }
}
