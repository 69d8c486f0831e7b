// RUN: planish-opt %s -p 'nn-decompose{enable=dft-to-products,stft-to-dft}' --split-input-file --verify-diagnostics | filecheck %s

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @forward(
// CHECK: nn.matmul
func.func @forward(%x: tensor<?x5x1xf32>) -> (tensor<?x3x2xf32>) {
  %y = nn.dft %x {onesided = true} : tensor<?x3x2xf32>
  func.return %y : tensor<?x3x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @inverse(
// CHECK: nn.matmul
func.func @inverse(%x: tensor<5x2x2xf32>) -> (tensor<7x2x2xf32>) {
  %n = nn.constant dense<7> : tensor<i64>
  %axis = nn.constant dense<0> : tensor<i64>
  
  %y = nn.dft %x, %n, %axis {inverse = true} : tensor<7x2x2xf32>
  func.return %y : tensor<7x2x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @real_inverse(
// CHECK: nn.matmul
func.func @real_inverse(%x: tensor<2x4x2xf32>) -> (tensor<2x6x1xf32>) {
  %n = nn.constant dense<6> : tensor<i64>
  
  %y = nn.dft %x, %n {inverse = true, onesided = true} : tensor<2x6x1xf32>
  func.return %y : tensor<2x6x1xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @frames(
// CHECK: nn.dft
func.func @frames(%x: tensor<2x9x2xf32>, %w: tensor<4xf32>) -> (tensor<2x3x4x2xf32>) {
  %step = nn.constant dense<2> : tensor<i64>
  
  %y = nn.stft %x, %step, %w {onesided = false} : tensor<2x3x4x2xf32>
  func.return %y : tensor<2x3x4x2xf32>
}

// -----

// CHECK-LABEL: @open_axis(
// CHECK: nn.dft
func.func @open_axis(%x: tensor<2x2x1xf32>, %axis: tensor<i64>) -> (tensor<2x2x2xf32>) {
  // expected-remark @+1 {{its axis is not constant}}
  %y = nn.dft %x, none, %axis : tensor<2x2x2xf32>
  func.return %y : tensor<2x2x2xf32>
}

// -----

// CHECK-LABEL: @too_long(
// CHECK: nn.dft
func.func @too_long(%x: tensor<20000x1xf32>) -> (tensor<20000x2xf32>) {
  // expected-remark @+1 {{more than 16384 bins}}
  %y = nn.dft %x : tensor<20000x2xf32>
  func.return %y : tensor<20000x2xf32>
}

// -----

// CHECK-LABEL: @too_many_bins(
// CHECK: nn.dft
func.func @too_many_bins(%x: tensor<7x2xf32>) -> tensor<4x1xf32> {
  %n = nn.constant dense<4> : tensor<i64>
  // expected-remark @+1 {{the bins do not suit the length}}
  %y = nn.dft %x, %n {inverse = true, onesided = true} : tensor<4x1xf32>
  func.return %y : tensor<4x1xf32>
}
