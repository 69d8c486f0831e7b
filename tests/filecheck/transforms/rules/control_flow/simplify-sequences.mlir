// RUN: planish-opt %s -p nn-simplify-sequences --split-input-file --verify-diagnostics --remarks | filecheck %s

// NOT-INTERPRETED: sequences are opaque; tests/cases runs these rules in ONNX Runtime
// CHECK-LABEL: @listed
// CHECK-NEXT: %length = nn.constant dense<2>
// CHECK-NEXT: %joined = nn.concat %a, %b
// CHECK-NEXT: func.return %b, %length, %joined
func.func @listed(%a: tensor<2xf32>, %b: tensor<3xf32>) -> (tensor<3xf32>, tensor<i64>, tensor<5xf32>) {
  %0 = nn.opaque %a {op_type = "SequenceConstruct", version = 11} : !nn.sequence<tensor<2xf32>>
  %1 = nn.opaque %0, %b {op_type = "SequenceInsert", version = 11} : !nn.sequence<tensor<?xf32>>
  %s = nn.opaque %1 {op_type = "Identity", version = 16} : !nn.sequence<tensor<?xf32>>
  %i = nn.constant dense<-1> : tensor<i64>
  %last = nn.opaque %s, %i {op_type = "SequenceAt", version = 11} : tensor<3xf32>
  %length = nn.opaque %s {op_type = "SequenceLength", version = 11} : tensor<i64>
  %joined = nn.opaque %s {op_type = "ConcatFromSequence", version = 11, attrs = {axis = 0}} : tensor<5xf32>
  func.return %last, %length, %joined : tensor<3xf32>, tensor<i64>, tensor<5xf32>
}

// -----

// CHECK-LABEL: @listed_but_kept
// CHECK-COUNT-3: "SequenceAt"
// CHECK: "ConcatFromSequence"
func.func @listed_but_kept(%a: tensor<2xf32>, %b: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<1x2xf32>) {
  %s = nn.opaque %a {op_type = "SequenceConstruct", version = 11} : !nn.sequence<tensor<2xf32>>
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  // expected-remark @+1 {{the index is out of range}}
  %past = nn.opaque %s, %one {op_type = "SequenceAt", version = 11} : tensor<2xf32>
  %vendor = nn.opaque %s, %zero {op_type = "SequenceAt", domain = "vendor"} : tensor<2xf32>
  %front = nn.opaque %s, %b, %zero {op_type = "SequenceInsert", version = 11} : !nn.sequence<tensor<2xf32>>
  %first = nn.opaque %front, %zero {op_type = "SequenceAt", version = 11} : tensor<2xf32>
  // expected-remark @+1 {{each tensor would need an op for its new axis}}
  %stack = nn.opaque %s {op_type = "ConcatFromSequence", version = 11, attrs = {axis = 0, new_axis = 1}} : tensor<1x2xf32>
  func.return %past, %vendor, %first, %stack : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<1x2xf32>
}

// -----

// NOT-INTERPRETED: sequences are opaque
// CHECK-LABEL: @split
// CHECK: nn.constant dense<[3, 2]>
// CHECK-NEXT: %a, %b = nn.split %x
// CHECK: %c = nn.slice %y
// CHECK: %d = nn.gather %y
// CHECK-NOT: nn.opaque
func.func @split(%x: tensor<5xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<f32>) {
  %three = nn.constant dense<3> : tensor<i64>
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  %0 = nn.opaque %x, %three {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %a = nn.opaque %0, %zero {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  %b = nn.opaque %0, %one {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  %1 = nn.opaque %y, %three {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %c = nn.opaque %1, %one {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  %2 = nn.opaque %y {op_type = "SplitToSequence", version = 11, attrs = {keepdims = 0}} : !nn.sequence<tensor<f32>>
  %d = nn.opaque %2, %one {op_type = "SequenceAt", version = 11} : tensor<f32>
  func.return %a, %b, %c, %d : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<f32>
}

// -----

// CHECK-LABEL: @split_but_kept
// CHECK-COUNT-6: "SplitToSequence"
func.func @split_but_kept(%x: tensor<?xf32>, %n: tensor<i64>, %sizes: tensor<?xi64>, %pair: tensor<2xi64>, %go: tensor<i1>) {
  %last = nn.constant dense<-1> : tensor<i64>
  %two = nn.constant dense<2> : tensor<i64>
  // expected-remark @+1 {{is also used by}}
  %0 = nn.opaque %x {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<1xf32>>
  %a = nn.opaque %0, %n {op_type = "SequenceAt", version = 11} : tensor<1xf32>
  // expected-remark @+1 {{the size of the parts is not a positive constant}}
  %1 = nn.opaque %x, %n {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %b = nn.opaque %1, %two {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  // expected-remark @+1 {{the index counts from the end}}
  %2 = nn.opaque %x, %two {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %c = nn.opaque %2, %last {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  // expected-remark @+1 {{the number of parts is not known}}
  %3 = nn.opaque %x, %sizes {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %d = nn.opaque %3, %two {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  // expected-remark @+1 {{the index is out of range}}
  %4 = nn.opaque %x, %pair {op_type = "SplitToSequence", version = 11} : !nn.sequence<tensor<?xf32>>
  %e = nn.opaque %4, %two {op_type = "SequenceAt", version = 11} : tensor<?xf32>
  // expected-remark @+1 {{a read is in a region}}
  %5 = nn.opaque %x {op_type = "SplitToSequence", version = 11, attrs = {keepdims = 0}} : !nn.sequence<tensor<f32>>
  %f = nn.if %go ({
    %6 = nn.opaque %5, %two {op_type = "SequenceAt", version = 11} : tensor<f32>
    nn.yield %6
  }, {
    %7 = nn.constant dense<0.0> : tensor<f32>
    nn.yield %7
  }) : tensor<f32>
  func.return
}

// -----

// CHECK-LABEL: @split_that_may_drop_the_axis
// CHECK: "SplitToSequence"
func.func @split_that_may_drop_the_axis(%x: tensor<3xf32>) -> tensor<*xf32> {
  %one = nn.constant dense<1> : tensor<i64>
  // expected-remark @+1 {{runtimes differ on whether the parts keep the axis}}
  %0 = nn.opaque %x, %one {op_type = "SplitToSequence", version = 11, attrs = {keepdims = 0}} : !nn.sequence<tensor<*xf32>>
  %a = nn.opaque %0, %one {op_type = "SequenceAt", version = 11} : tensor<*xf32>
  func.return %a : tensor<*xf32>
}
