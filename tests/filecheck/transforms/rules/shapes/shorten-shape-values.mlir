// RUN: planish-opt %s -p nn-shorten-shape-values --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @one_size(
// CHECK-NEXT: %0 = nn.shape_of %x {start = 1 : i64, end = 2 : i64} : tensor<1xi64>
// CHECK-NEXT: func.return %0 : tensor<1xi64>
func.func @one_size(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<1xi64> {
  %0 = nn.negate %x : tensor<?x?x4xf32, ["b", "s"]>
  %1 = nn.shape_of %0 : tensor<3xi64>
  %2 = nn.constant dense<1> : tensor<i64>
  %3 = nn.gather %1, %2 : tensor<i64>
  %4 = nn.constant dense<0> : tensor<1xi64>
  %5 = nn.unsqueeze %3, %4 : tensor<1xi64>
  func.return %5 : tensor<1xi64>
}

// -----

// CHECK-LABEL: @sizes_in_another_order(
// CHECK-NEXT: %0 = nn.shape_of %x : tensor<2xi64>
// CHECK-NEXT: %1 = nn.constant dense<[1, 0]> : tensor<2xi64>
// CHECK-NEXT: %2 = nn.gather %0, %1 : tensor<2xi64>
// CHECK-NEXT: func.return %0, %2 : tensor<2xi64>, tensor<2xi64>
func.func @sizes_in_another_order(%x: tensor<?x?xf32, ["b", "s"]>) -> (tensor<2xi64>, tensor<2xi64>) {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.constant dense<1> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.constant dense<0> : tensor<i64>
  %6 = nn.gather %0, %5 : tensor<i64>
  %7 = nn.constant dense<0> : tensor<1xi64>
  %8 = nn.unsqueeze %6, %7 : tensor<1xi64>
  %9 = nn.concat %4, %8 {axis = 0 : i64} : tensor<2xi64>
  func.return %0, %9 : tensor<2xi64>, tensor<2xi64>
}

// -----

// CHECK-LABEL: @shuffled_concat(
// CHECK-NEXT: %0 = nn.shape_of %x : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<0> : tensor<2xi64>
// CHECK-NEXT: %2 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.concat %1, %0, %2 {axis = 0 : i64} : tensor<4xi64>
// CHECK-NEXT: func.return %3 : tensor<4xi64>
func.func @shuffled_concat(%x: tensor<?xf32, ["n"]>) -> tensor<4xi64> {
  %0 = nn.shape_of %x : tensor<1xi64>
  %1 = nn.constant dense<0> : tensor<1xi64>
  %2 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %3 = nn.concat %1, %0, %2 {axis = 0 : i64} : tensor<4xi64>
  %4 = nn.constant dense<2> : tensor<2xi64>
  %5 = nn.reshape %3, %4 : tensor<2x2xi64>
  %6 = nn.transpose %5 : tensor<2x2xi64>
  %7 = nn.constant dense<-1> : tensor<1xi64>
  %8 = nn.reshape %6, %7 : tensor<4xi64>
  func.return %8 : tensor<4xi64>
}

// -----

// CHECK-LABEL: @tensor_only_read_for_its_shape(
// CHECK-NEXT: %0 = nn.shape_of %x : tensor<2xi64>
// CHECK-NEXT: func.return %0 : tensor<2xi64>
func.func @tensor_only_read_for_its_shape(%x: tensor<?x4xf32, ["n"]>) -> tensor<2xi64> {
  %0 = nn.exp %x : tensor<?x4xf32, ["n"]>
  %1 = nn.shape_of %0 : tensor<2xi64>
  func.return %1 : tensor<2xi64>
}

// -----

// CHECK-LABEL: @nothing_would_be_freed(
// CHECK: nn.shape_of
// CHECK: nn.gather
func.func @nothing_would_be_freed(%x: tensor<?x4xf32, ["n"]>) -> (tensor<2xi64>, tensor<i64>) {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  func.return %0, %2 : tensor<2xi64>, tensor<i64>
}

// -----

// CHECK-LABEL: @sizes_without_names_differ(
// CHECK: nn.add
// CHECK: nn.shape_of
func.func @sizes_without_names_differ(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<1xi64> {
  %0 = nn.add %x, %y : tensor<?xf32>
  %1 = nn.shape_of %0 : tensor<1xi64>
  func.return %1 : tensor<1xi64>
}
