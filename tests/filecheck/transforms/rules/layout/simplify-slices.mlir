// RUN: planish-opt %s -p nn-simplify-slices --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @other_axes(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.constant dense<[9223372036854775807, 5]> : tensor<2xi64>
// CHECK-NEXT: %2 = nn.constant dense<[0, 1]> : tensor<2xi64>
// CHECK-NEXT: %3 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %4 = nn.slice %x, %0, %1, %2, %3 : tensor<?x2xf32, ["max(0, n - 1)"]>
// CHECK-NEXT: func.return %4 : tensor<?x2xf32, ["max(0, n - 1)"]>
func.func @other_axes(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x2xf32, ["max(0, n - 1)"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x6xf32, ["max(0, n - 1)"]>
  %4 = nn.constant dense<1> : tensor<1xi64>
  %5 = nn.constant dense<5> : tensor<1xi64>
  %6 = nn.constant dense<-1> : tensor<1xi64>
  %7 = nn.constant dense<2> : tensor<1xi64>
  %8 = nn.slice %3, %4, %5, %6, %7 : tensor<?x2xf32, ["max(0, n - 1)"]>
  func.return %8 : tensor<?x2xf32, ["max(0, n - 1)"]>
}

// -----

// CHECK-LABEL: @static_axis_backwards(
// CHECK-NEXT: %0 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<-7> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.constant dense<-2> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.slice %x, %0, %1, %2, %3 : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %4 : tensor<?x3xf32, ["n"]>
func.func @static_axis_backwards(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.constant dense<-1> : tensor<1xi64>
  %1 = nn.constant dense<-9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.constant dense<-1> : tensor<1xi64>
  %4 = nn.slice %x, %0, %1, %2, %3 : tensor<?x6xf32, ["n"]>
  %5 = nn.constant dense<1> : tensor<1xi64>
  %6 = nn.constant dense<9> : tensor<1xi64>
  %7 = nn.constant dense<1> : tensor<1xi64>
  %8 = nn.constant dense<2> : tensor<1xi64>
  %9 = nn.slice %4, %5, %6, %7, %8 : tensor<?x3xf32, ["n"]>
  func.return %9 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @static_axis_to_nothing(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %x, %0, %1, %2 : tensor<?x0xf32, ["n"]>
// CHECK-NEXT: func.return %3 : tensor<?x0xf32, ["n"]>
func.func @static_axis_to_nothing(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x0xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.constant dense<3> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<4> : tensor<1xi64>
  %5 = nn.constant dense<5> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  %7 = nn.slice %3, %4, %5, %6 : tensor<?x0xf32, ["n"]>
  func.return %7 : tensor<?x0xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dynamic_axis(
// CHECK-NEXT: %0 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["max(0, max(0, min(4, n) - 1) - 1)"]>
// CHECK-NEXT: func.return %3 : tensor<?x2xf32, ["max(0, max(0, min(4, n) - 1) - 1)"]>
func.func @dynamic_axis(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["max(0, max(0, min(4, n) - 1) - 1)"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.constant dense<4> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["max(0, min(4, n) - 1)"]>
  %4 = nn.constant dense<1> : tensor<1xi64>
  %5 = nn.constant dense<9> : tensor<1xi64>
  %6 = nn.constant dense<0> : tensor<1xi64>
  %7 = nn.slice %3, %4, %5, %6 : tensor<?x2xf32, ["max(0, max(0, min(4, n) - 1) - 1)"]>
  func.return %7 : tensor<?x2xf32, ["max(0, max(0, min(4, n) - 1) - 1)"]>
}

// -----

// CHECK-LABEL: @trim_both_ends(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["max(0, max(0, n - 1) - 1)"]>
// CHECK-NEXT: func.return %3 : tensor<?x2xf32, ["max(0, max(0, n - 1) - 1)"]>
func.func @trim_both_ends(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["max(0, max(0, n - 1) - 1)"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["max(0, n - 1)"]>
  %4 = nn.constant dense<0> : tensor<1xi64>
  %5 = nn.constant dense<-1> : tensor<1xi64>
  %6 = nn.constant dense<0> : tensor<1xi64>
  %7 = nn.slice %3, %4, %5, %6 : tensor<?x2xf32, ["max(0, max(0, n - 1) - 1)"]>
  func.return %7 : tensor<?x2xf32, ["max(0, max(0, n - 1) - 1)"]>
}

// -----

// CHECK-LABEL: @start_from_the_end(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @start_from_the_end(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["max(0, min(-max(0, n - 3) + n, 2) - 1)"]> {
  %0 = nn.constant dense<-3> : tensor<1xi64>
  %1 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["-max(0, n - 3) + n"]>
  %4 = nn.constant dense<1> : tensor<1xi64>
  %5 = nn.constant dense<2> : tensor<1xi64>
  %6 = nn.constant dense<0> : tensor<1xi64>
  // expected-remark @+1 {{no one range along axis 0 is right for every size}}
  %7 = nn.slice %3, %4, %5, %6 : tensor<?x2xf32, ["max(0, min(-max(0, n - 3) + n, 2) - 1)"]>
  func.return %7 : tensor<?x2xf32, ["max(0, min(-max(0, n - 3) + n, 2) - 1)"]>
}

// -----

// CHECK-LABEL: @computed_bound(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @computed_bound(%x: tensor<?x6xf32, ["n"]>, %end: tensor<1xi64>) -> tensor<?x?xf32, ["max(0, min(2, n) - 1)", "?"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<1> : tensor<1xi64>
  %2 = nn.slice %x, %0, %end, %1 : tensor<?x?xf32, ["n", "?"]>
  %3 = nn.constant dense<1> : tensor<1xi64>
  %4 = nn.constant dense<2> : tensor<1xi64>
  %5 = nn.constant dense<0> : tensor<1xi64>
  // expected-remark @+1 {{a bound is not a constant}}
  %6 = nn.slice %2, %3, %4, %5 : tensor<?x?xf32, ["max(0, min(2, n) - 1)", "?"]>
  func.return %6 : tensor<?x?xf32, ["max(0, min(2, n) - 1)", "?"]>
}

// -----

// CHECK-LABEL: @shared_slice(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @shared_slice(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x3xf32, ["n"]>, tensor<?x1xf32, ["n"]>) {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.constant dense<4> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x3xf32, ["n"]>
  %4 = nn.constant dense<1> : tensor<1xi64>
  %5 = nn.constant dense<2> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{is also used by}}
  %7 = nn.slice %3, %4, %5, %6 : tensor<?x1xf32, ["n"]>
  func.return %3, %7 : tensor<?x3xf32, ["n"]>, tensor<?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @halves(
// CHECK-NEXT: %0 = nn.constant dense<3> : tensor<2xi64>
// CHECK-NEXT: %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: %3 = nn.negate %2 : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %3, %1 : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @halves(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<3> : tensor<1xi64>
  %1 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<-1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x3xf32, ["n"]>
  %4 = nn.negate %3 : tensor<?x3xf32, ["n"]>
  %5 = nn.constant dense<0> : tensor<1xi64>
  %6 = nn.constant dense<3> : tensor<1xi64>
  %7 = nn.constant dense<1> : tensor<1xi64>
  %8 = nn.slice %x, %5, %6, %7 : tensor<?x3xf32, ["n"]>
  func.return %4, %8 : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @small_rest(
// CHECK-NEXT: %0 = nn.constant dense<[2, 3, 1]> : tensor<3xi64>
// CHECK-NEXT: %1, %2, %3 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>, tensor<?x1xf32, ["n"]>
// CHECK-NEXT: func.return %1, %2 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @small_rest(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<2> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<2> : tensor<1xi64>
  %5 = nn.constant dense<5> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  %7 = nn.slice %x, %4, %5, %6 : tensor<?x3xf32, ["n"]>
  func.return %3, %7 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @large_rest(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @large_rest(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x1xf32, ["n"]>, tensor<?x1xf32, ["n"]>) {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<1> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{most of the split would be copied and never used}}
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x1xf32, ["n"]>
  %4 = nn.constant dense<1> : tensor<1xi64>
  %5 = nn.constant dense<2> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  %7 = nn.slice %x, %4, %5, %6 : tensor<?x1xf32, ["n"]>
  func.return %3, %7 : tensor<?x1xf32, ["n"]>, tensor<?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @overlap(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @overlap(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<4> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x4xf32, ["n"]>
  %4 = nn.constant dense<3> : tensor<1xi64>
  %5 = nn.constant dense<6> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  %7 = nn.slice %x, %4, %5, %6 : tensor<?x3xf32, ["n"]>
  func.return %3, %7 : tensor<?x4xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dynamic_axis_may_be_short(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @dynamic_axis_may_be_short(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x6xf32, ["min(2, n)"]>, tensor<?x6xf32, ["max(0, n - 2)"]>) {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<2> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x6xf32, ["min(2, n)"]>
  %4 = nn.constant dense<2> : tensor<1xi64>
  %5 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %6 = nn.constant dense<0> : tensor<1xi64>
  %7 = nn.slice %x, %4, %5, %6 : tensor<?x6xf32, ["max(0, n - 2)"]>
  func.return %3, %7 : tensor<?x6xf32, ["min(2, n)"]>, tensor<?x6xf32, ["max(0, n - 2)"]>
}

// -----

// CHECK-LABEL: @split_of_split(
// CHECK-NEXT: %0 = nn.constant dense<[2, 1, 3]> : tensor<3xi64>
// CHECK-NEXT: %1, %2, %3 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %1, %2, %3 : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @split_of_split(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 4]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x4xf32, ["n"]>
  %3 = nn.constant dense<[1, 3]> : tensor<2xi64>
  %4, %5 = nn.split %2, %3 {axis = -1 : i64} : tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  func.return %1, %4, %5 : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @split_along_other_axis(
// CHECK: nn.split
// CHECK: nn.split
func.func @split_along_other_axis(%x: tensor<2x6xf32>) -> (tensor<2x2xf32>, tensor<1x4xf32>, tensor<1x4xf32>) {
  %0 = nn.constant dense<[2, 4]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<2x2xf32>, tensor<2x4xf32>
  %3 = nn.constant dense<1> : tensor<2xi64>
  %4, %5 = nn.split %2, %3 : tensor<1x4xf32>, tensor<1x4xf32>
  func.return %1, %4, %5 : tensor<2x2xf32>, tensor<1x4xf32>, tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @part_also_used_whole(
// CHECK: nn.split
// CHECK: nn.split
func.func @part_also_used_whole(%x: tensor<?x6xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 4]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x4xf32, ["n"]>
  %3 = nn.constant dense<[1, 3]> : tensor<2xi64>
  %4, %5 = nn.split %2, %3 {axis = 1 : i64} : tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  func.return %1, %2, %4, %5 : tensor<?x2xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}
