// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @forward(
// CHECK: matmul
func.func @forward(%x: tensor<?x5x1xf32>) -> (tensor<?x3x2xf32>) {
  %y = nn.dft %x {onesided = true} : tensor<?x3x2xf32>
  func.return %y : tensor<?x3x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @inverse(
// CHECK: matmul
func.func @inverse(%x: tensor<5x2x2xf32>) -> (tensor<7x2x2xf32>) {
  %n = nn.constant dense<7> : tensor<i64>
  %axis = nn.constant dense<0> : tensor<i64>
  
  %y = nn.dft %x, %n, %axis {inverse = true} : tensor<7x2x2xf32>
  func.return %y : tensor<7x2x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @real_inverse(
// CHECK: matmul
func.func @real_inverse(%x: tensor<2x5x2xf32>) -> (tensor<2x6x1xf32>) {
  %n = nn.constant dense<6> : tensor<i64>
  
  %y = nn.dft %x, %n {inverse = true, onesided = true} : tensor<2x6x1xf32>
  func.return %y : tensor<2x6x1xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @frames(
// CHECK: matmul
func.func @frames(%x: tensor<2x9x2xf32>, %w: tensor<4xf32>) -> (tensor<2x3x4x2xf32>) {
  %step = nn.constant dense<2> : tensor<i64>
  
  %y = nn.stft %x, %step, %w {onesided = false} : tensor<2x3x4x2xf32>
  func.return %y : tensor<2x3x4x2xf32>
}
