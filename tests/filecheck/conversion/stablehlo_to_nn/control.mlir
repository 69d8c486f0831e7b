// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @case(
// CHECK: nn.if
// CHECK: nn.tanh
// CHECK: nn.if
// CHECK: nn.exp
// CHECK: nn.sin
func.func @case(%arg0: tensor<i32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %1 = "stablehlo.constant"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
  %2 = "stablehlo.clamp"(%0, %arg0, %1) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<i32>
  %3 = "stablehlo.case"(%2) ({
    %6 = "stablehlo.tanh"(%arg1) : (tensor<4xf32>) -> tensor<4xf32>
    "stablehlo.return"(%6) : (tensor<4xf32>) -> ()
  }, {
    %5 = "stablehlo.exponential"(%arg1) : (tensor<4xf32>) -> tensor<4xf32>
    "stablehlo.return"(%5) : (tensor<4xf32>) -> ()
  }, {
    %4 = "stablehlo.sine"(%arg1) : (tensor<4xf32>) -> tensor<4xf32>
    "stablehlo.return"(%4) : (tensor<4xf32>) -> ()
  }) : (tensor<i32>) -> tensor<4xf32>
  func.return %3 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @while(
// CHECK: nn.less
// CHECK: nn.loop
// CHECK: nn.add
// CHECK: nn.less
func.func @while(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.while"(%arg0) ({
  ^bb0(%arg2: tensor<f32>):
    %3 = "stablehlo.constant"() <{value = dense<1.000000e+01> : tensor<f32>}> : () -> tensor<f32>
    %4 = "stablehlo.compare"(%arg2, %3) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "stablehlo.return"(%4) : (tensor<i1>) -> ()
  }, {
  ^bb0(%arg1: tensor<f32>):
    %1 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
    %2 = "stablehlo.add"(%arg1, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%2) : (tensor<f32>) -> ()
  }) : (tensor<f32>) -> tensor<f32>
  func.return %0 : tensor<f32>
}

// -----

// The loop stacks its results itself.
// CHECK-LABEL: @scan(
// CHECK: nn.loop
// CHECK: nn.gather
// CHECK-NOT: nn.scatter
// CHECK: return
func.func @scan(%arg0: tensor<4x2xf32>) -> (tensor<2xf32>, tensor<4x2xf32>) {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<2xf32>}> : () -> tensor<2xf32>
  %1 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %2 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<4x2xf32>
  %3 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %4:4 = "stablehlo.while"(%arg0, %3, %0, %2) ({
  ^bb0(%arg5: tensor<4x2xf32>, %arg6: tensor<i32>, %arg7: tensor<2xf32>, %arg8: tensor<4x2xf32>):
    %10 = "stablehlo.constant"() <{value = dense<4> : tensor<i32>}> : () -> tensor<i32>
    %11 = "stablehlo.compare"(%arg6, %10) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%11) : (tensor<i1>) -> ()
  }, {
  ^bb0(%arg1: tensor<4x2xf32>, %arg2: tensor<i32>, %arg3: tensor<2xf32>, %arg4: tensor<4x2xf32>):
    %5 = "func.call"(%arg1, %arg2) <{callee = @dynamic_index_in_dim}> : (tensor<4x2xf32>, tensor<i32>) -> tensor<2xf32>
    %6:2 = "func.call"(%arg3, %5) <{callee = @closed_call}> : (tensor<2xf32>, tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
    %7 = "func.call"(%arg4, %6#1, %arg2) <{callee = @dynamic_update_index_in_dim}> : (tensor<4x2xf32>, tensor<2xf32>, tensor<i32>) -> tensor<4x2xf32>
    %8 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %9 = "stablehlo.add"(%arg2, %8) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%arg1, %9, %6#0, %7) : (tensor<4x2xf32>, tensor<i32>, tensor<2xf32>, tensor<4x2xf32>) -> ()
  }) : (tensor<4x2xf32>, tensor<i32>, tensor<2xf32>, tensor<4x2xf32>) -> (tensor<4x2xf32>, tensor<i32>, tensor<2xf32>, tensor<4x2xf32>)
  func.return %4#2, %4#3 : tensor<2xf32>, tensor<4x2xf32>
}
func.func private @dynamic_index_in_dim(%arg0: tensor<4x2xf32>, %arg1: tensor<i32>) -> tensor<2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %1 = "stablehlo.dynamic_slice"(%arg0, %arg1, %0) <{slice_sizes = array<i64: 1, 2>}> : (tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
  %2 = "stablehlo.reshape"(%1) : (tensor<1x2xf32>) -> tensor<2xf32>
  func.return %2 : tensor<2xf32>
}
func.func private @closed_call(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = "stablehlo.add"(%arg0, %arg1) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = "stablehlo.multiply"(%arg0, %arg1) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %0, %1 : tensor<2xf32>, tensor<2xf32>
}
func.func private @dynamic_update_index_in_dim(%arg0: tensor<4x2xf32>, %arg1: tensor<2xf32>, %arg2: tensor<i32>) -> tensor<4x2xf32> {
  %0 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 1>}> : (tensor<2xf32>) -> tensor<1x2xf32>
  %1 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %2 = "stablehlo.dynamic_update_slice"(%arg0, %0, %arg2, %1) : (tensor<4x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x2xf32>
  func.return %2 : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @composite(
// CHECK-NOT: call
// CHECK: nn.tanh
// CHECK: nn.multiply
func.func @composite(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.composite"(%arg0) <{decomposition = @my.act, name = "my.act"}> : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}
func.func private @my.act(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.tanh"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "stablehlo.multiply"(%arg0, %0) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @barrier(
// CHECK: nn.tanh %arg0
func.func @barrier(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.optimization_barrier"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "stablehlo.tanh"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}
