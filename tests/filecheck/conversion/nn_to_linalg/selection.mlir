// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @one_hot(
// CHECK: linalg.generic
func.func @one_hot(%i: tensor<?x2xi64>, %v: tensor<2xf32>) -> (tensor<?x3x2xf32>) {
  %d = nn.constant dense<3> : tensor<i64>
  
  %y = nn.one_hot %i, %d, %v {axis = 1} : tensor<?x3x2xf32>
  func.return %y : tensor<?x3x2xf32>
}

// -----

// CHECK-LABEL: @compress(
// CHECK: linalg.generic
func.func @compress(%x: tensor<2x?xf32>, %c: tensor<?xi1>) -> (tensor<2x?xf32>) {
  %y = nn.compress %x, %c {axis = 1} : tensor<2x?xf32>
  func.return %y : tensor<2x?xf32>
}

// -----

// CHECK-LABEL: @non_zero(
// CHECK: linalg.generic
func.func @non_zero(%x: tensor<?x?xi32>) -> (tensor<2x?xi64>) {
  %y = nn.non_zero %x : tensor<2x?xi64>
  func.return %y : tensor<2x?xi64>
}

// -----

// CHECK-LABEL: @top_few(
// CHECK: linalg.generic
func.func @top_few(%x: tensor<?x5xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>) {
  %k = nn.constant dense<2> : tensor<1xi64>
  %v, %i = nn.top_k %x, %k : tensor<?x2xf32>, tensor<?x2xi64>
  func.return %v, %i : tensor<?x2xf32>, tensor<?x2xi64>
}

// -----

// CHECK-LABEL: @top_many(
// CHECK: linalg.generic
func.func @top_many(%x: tensor<20x2xf32>) -> (tensor<18x2xf32>, tensor<18x2xi64>) {
  %k = nn.constant dense<18> : tensor<1xi64>
  %v, %i = nn.top_k %x, %k {axis = 0, largest = false} : tensor<18x2xf32>, tensor<18x2xi64>
  func.return %v, %i : tensor<18x2xf32>, tensor<18x2xi64>
}

// -----

// ORDINARY-INPUTS: runtimes order a NaN as they like
// CHECK-LABEL: @corners(
// CHECK: linalg.generic
func.func @corners(%b: tensor<?x7x4xf32, ["n"]>, %s: tensor<?x2x7xf32, ["n"]>) -> (tensor<?x3xi64>) {
  %most = nn.constant dense<4> : tensor<i64>
  %iou = nn.constant dense<0.1> : tensor<f32>
  %least = nn.constant dense<-1.0> : tensor<f32>
  
  %y = nn.non_max_suppression %b, %s, %most, %iou, %least : tensor<?x3xi64>
  func.return %y : tensor<?x3xi64>
}

// -----

// ORDINARY-INPUTS: runtimes order a NaN as they like
// CHECK-LABEL: @centres(
// CHECK: linalg.generic
func.func @centres(%b: tensor<?x7x4xf32, ["n"]>, %s: tensor<?x2x7xf32, ["n"]>) -> (tensor<?x3xi64>) {
  %most = nn.constant dense<4> : tensor<i64>
  %iou = nn.constant dense<0.1> : tensor<f32>
  %least = nn.constant dense<-1.0> : tensor<f32>
  
  %y = nn.non_max_suppression %b, %s, %most, %iou, %least {center_point_box = true} : tensor<?x3xi64>
  func.return %y : tensor<?x3xi64>
}
