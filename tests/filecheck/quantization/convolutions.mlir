// RUN: planish-opt %s -p 'nn-quantize{all-activations=true data="%S/Inputs/images.npy"}' --split-input-file --remarks 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK < %t

// CHECK-LABEL: @residual(
// CHECK: nn.quantize_linear %x
// CHECK: tensor<2x2x1x1xi8>
// CHECK: tensor<2xi32>
// CHECK: nn.conv
// CHECK-NEXT: %[[R:.*]] = nn.relu
// CHECK: nn.quantize_linear %[[R]]
// CHECK: nn.conv
// CHECK: nn.quantize_linear
// CHECK: nn.add
// CHECK: nn.quantize_linear
// CHECK: nn.conv
func.func @residual(%x: tensor<?x2x3x3xf32>) -> tensor<?x1x3x3xf32> {
  %u = nn.constant dense<[[[[8.0]], [[4.0]]], [[[0.5]], [[-0.25]]]]> : tensor<2x2x1x1xf32>
  %a = nn.conv %x, %u : tensor<?x2x3x3xf32>
  %r = nn.relu %a : tensor<?x2x3x3xf32>
  %v = nn.constant dense<[[[[0.5]], [[2.0]]], [[[-0.5]], [[1.0]]]]> : tensor<2x2x1x1xf32>
  // REMARK: equalize-channels declined {{.*}}its channels meet an op that cannot take the factors
  %b = nn.conv %r, %v : tensor<?x2x3x3xf32>
  %s = nn.add %b, %x : tensor<?x2x3x3xf32>
  %w = nn.constant dense<0.5> : tensor<1x2x1x1xf32>
  // REMARK: equalize-channels declined {{.*}}its channels meet an op that cannot take the factors
  %y = nn.conv %s, %w : tensor<?x1x3x3xf32>
  func.return %y : tensor<?x1x3x3xf32>
}

// -----

// CHECK-LABEL: @shared_weights(
// CHECK-COUNT-1: nn.constant {{.*}} : tensor<2x2x1x1xi8>
// CHECK-NOT: tensor<2x2x1x1xi8>
func.func @shared_weights(%x: tensor<?x2x3x3xf32>) -> tensor<?x2x3x3xf32> {
  %w = nn.constant dense<0.5> : tensor<2x2x1x1xf32>
  // REMARK: equalize-channels declined {{.*}}a layer on its channels has shared or computed weights
  %a = nn.conv %x, %w : tensor<?x2x3x3xf32>
  // REMARK: equalize-channels declined {{.*}}its channels meet an op that cannot take the factors
  %y = nn.conv %a, %w : tensor<?x2x3x3xf32>
  func.return %y : tensor<?x2x3x3xf32>
}

// -----

// The channels differ much, so the hard-swish gets factors. Its gate is a convolution of one tap.
// CHECK-LABEL: @hard_swish(
// CHECK: nn.conv
// CHECK: %[[X:.*]] = nn.dequantize_linear
// CHECK: nn.conv %[[X]]{{.*}}group = 2
// CHECK: nn.clip
// CHECK: nn.multiply %[[X]]
// CHECK-NOT: nn.multiply
// CHECK: nn.conv
func.func @hard_swish(%x: tensor<?x2x3x3xf32>) -> tensor<?x2x3x3xf32> {
  %u = nn.constant dense<[[[[80.0]], [[40.0]]], [[[0.5]], [[-0.25]]]]> : tensor<2x2x1x1xf32>
  %a = nn.conv %x, %u : tensor<?x2x3x3xf32>
  %h = nn.hard_swish %a : tensor<?x2x3x3xf32>
  %v = nn.constant dense<[[[[0.02]]], [[[2.0]]]]> : tensor<2x1x1x1xf32>
  %y = nn.conv %h, %v {group = 2} : tensor<?x2x3x3xf32>
  func.return %y : tensor<?x2x3x3xf32>
}

// -----

// CHECK-LABEL: @over_time(
// CHECK: nn.pad
// CHECK: nn.gather
// CHECK: nn.reduce_max
// CHECK: nn.matmul_integer
// CHECK: nn.transpose
func.func @over_time(%x: tensor<?x2x3x3xf32>) -> tensor<?x256x5xf32> {
  %shape = nn.constant dense<[0, 2, 9]> : tensor<3xi64>
  %line = nn.reshape %x, %shape : tensor<?x2x9xf32>
  %w = nn.constant dense<0.5> : tensor<256x2x64xf32>
  %y = nn.conv %line, %w {pads = [32, 32], strides = [2]} : tensor<?x256x5xf32>
  func.return %y : tensor<?x256x5xf32>
}
