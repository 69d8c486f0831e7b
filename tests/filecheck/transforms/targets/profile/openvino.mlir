// RUN: planish-opt %s -p 'nn-fit-target{target=openvino}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @empty_constant_in_a_branch(
// CHECK: nn.relu
// CHECK: nn.broadcast
func.func @empty_constant_in_a_branch(%c: tensor<i1>, %a: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32> {
  %y = nn.if %c ({
    %p = nn.relu %a : tensor<?x2xf32, ["n"]>
    nn.yield %p
  }, {
    %q = nn.constant dense<> : tensor<0x2xf32>
    nn.yield %q
  }) : tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: @even_parts_of_an_open_size(
// CHECK-COUNT-2: nn.slice
// CHECK-NOT: nn.split
func.func @even_parts_of_an_open_size(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]>) {
  %y, %z = nn.split %x : tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]> loc(""("y"("z")))
  func.return %y, %z : tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]>
}

// -----

// CHECK-LABEL: @quantized_bias(
// CHECK: nn.conv %{{[a-z_]+}}, %{{[a-z_]+}} :
// CHECK: nn.add
func.func @quantized_bias(%a: tensor<?x2x3xi8>, %f: tensor<2x2x1xi8>, %b: tensor<2xf32>) -> tensor<?x2x3xf32> {
  %s = nn.constant dense<0.5> : tensor<f32>
  %x = nn.dequantize_linear %a, %s : tensor<?x2x3xf32>
  %w = nn.dequantize_linear %f, %s : tensor<2x2x1xf32>
  %y = nn.conv %x, %w, %b : tensor<?x2x3xf32>
  func.return %y : tensor<?x2x3xf32>
}

// -----

// CHECK-LABEL: @infinite_maximum(
// CHECK: nn.multiply
// CHECK: nn.reduce_max
// CHECK: nn.less
func.func @infinite_maximum(%x: tensor<2x3xf32>) -> tensor<1x1xi1> {
  %lowest = nn.constant dense<-3.4028234663852886e+38> : tensor<f32>
  %m = nn.reduce_max %x : tensor<1x1xf32>
  %y = nn.less %m, %lowest : tensor<1x1xi1>
  func.return %y : tensor<1x1xi1>
}

// -----

// CHECK-LABEL: @left_shift(
// CHECK: nn.floor_mod
// CHECK: nn.multiply
func.func @left_shift(%x: tensor<3xui8>) -> tensor<3xui8> {
  %n = nn.constant dense<[0, 4, 7]> : tensor<3xui8>
  %y = nn.bit_shift %x, %n {direction = "LEFT"} : tensor<3xui8>
  func.return %y : tensor<3xui8>
}

// -----

func.func @computed_left_shift(%x: tensor<3xui8>, %n: tensor<3xui8>) -> tensor<3xui8> {
  // expected-error @+1 {{it needs unsigned integers, and constant amounts below their width}}
  %y = nn.bit_shift %x, %n {direction = "LEFT"} : tensor<3xui8>
  func.return %y : tensor<3xui8>
}
