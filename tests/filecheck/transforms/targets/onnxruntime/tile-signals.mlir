// RUN: planish-opt %s -p 'nn-tile-signals{target=onnxruntime}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @chain(
// CHECK: nn.gather {{.*}}axis = 1
// CHECK: nn.conv {{.*}}pads = array<i64: 0, 5, 0, 5>
// CHECK: nn.leaky_relu
// CHECK: nn.conv {{.*}}group = 16
// CHECK: nn.conv
// CHECK: nn.gather {{.*}}axis = 1
// CHECK: %y = nn.transpose
func.func @chain(%x: tensor<1x16x1003xf32>) -> tensor<1x1x1003xf32> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x11xf32>
  %v = nn.constant dense<1.562500e-02> : tensor<1x16x11xf32>
  %0 = nn.conv %x, %w {pads = array<i64: 5, 5>} : tensor<1x16x1003xf32>
  %1 = nn.leaky_relu %0 {negative_slope = 1.250000e-01 : f32} : tensor<1x16x1003xf32>
  %y = nn.conv %1, %v {pads = array<i64: 5, 5>} : tensor<1x1x1003xf32>
  func.return %y : tensor<1x1x1003xf32>
}

// -----

// CHECK-LABEL: @short(
// CHECK-NOT: nn.gather
// CHECK: %y = nn.conv %
func.func @short(%x: tensor<1x16x200xf32>) -> tensor<1x16x200xf32> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x21xf32>
  // expected-remark @+1 {{not shown to be 100 halos long}}
  %y = nn.conv %x, %w {pads = array<i64: 10, 10>} : tensor<1x16x200xf32>
  func.return %y : tensor<1x16x200xf32>
}

// -----

// CHECK-LABEL: @one_small_window(
// CHECK-NOT: nn.gather
// CHECK: %y = nn.conv %
func.func @one_small_window(%x: tensor<1x16x200xf32>) -> tensor<1x16x200xf32> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x3xf32>
  // expected-remark @+1 {{less copying than the tiles}}
  %y = nn.conv %x, %w {pads = array<i64: 1, 1>} : tensor<1x16x200xf32>
  func.return %y : tensor<1x16x200xf32>
}

// -----

// CHECK-LABEL: @unpadded(
// CHECK-NOT: nn.gather
// CHECK: %y = nn.conv %
func.func @unpadded(%x: tensor<1x16x1020xf32>) -> tensor<1x16x1000xf32> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x21xf32>
  %y = nn.conv %x, %w : tensor<1x16x1000xf32>
  func.return %y : tensor<1x16x1000xf32>
}

// -----

// CHECK-LABEL: @residual(
// CHECK: %[[SUM:.*]] = nn.add
// CHECK: dense<2.500000e-01> : tensor<16x1x1x1xf32>
// CHECK: %[[SCALED:.*]] = nn.conv %[[SUM]], {{.*}}group = 16
// CHECK: nn.leaky_relu %[[SCALED]]
func.func @residual(%x: tensor<1x16x1x?xf32, ["l"]>) -> tensor<1x16x1x?xf32, ["l"]> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x1x3xf32>
  %c = nn.constant dense<4.000000e+00> : tensor<f32>
  %0 = nn.conv %x, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<1x16x1x?xf32, ["l"]>
  %1 = nn.conv %0, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<1x16x1x?xf32, ["l"]>
  %2 = nn.add %1, %0 : tensor<1x16x1x?xf32, ["l"]>
  %3 = nn.divide %2, %c : tensor<1x16x1x?xf32, ["l"]>
  %4 = nn.leaky_relu %3 {negative_slope = 1.250000e-01 : f32} : tensor<1x16x1x?xf32, ["l"]>
  %y = nn.conv %4, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<1x16x1x?xf32, ["l"]>
  func.return %y : tensor<1x16x1x?xf32, ["l"]>
}

// -----

// CHECK-LABEL: @residual_of_another_layout(
// CHECK: nn.add
// CHECK-NEXT: nn.leaky_relu
func.func @residual_of_another_layout(%x: tensor<1x16x1x?xf32, ["l"]>) -> tensor<1x16x1x?xf32, ["l"]> {
  %w = nn.constant dense<1.562500e-02> : tensor<16x16x1x3xf32>
  %0 = nn.conv %x, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<1x16x1x?xf32, ["l"]>
  %1 = nn.add %0, %x : tensor<1x16x1x?xf32, ["l"]>
  %2 = nn.leaky_relu %1 {negative_slope = 1.250000e-01 : f32} : tensor<1x16x1x?xf32, ["l"]>
  %y = nn.conv %2, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<1x16x1x?xf32, ["l"]>
  func.return %y : tensor<1x16x1x?xf32, ["l"]>
}
