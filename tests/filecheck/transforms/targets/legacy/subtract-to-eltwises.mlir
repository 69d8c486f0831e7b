// RUN: planish-opt %s -p nn-subtract-to-eltwises --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-subtract-to-eltwises --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES

// CHECK-LABEL: @floats(
// CHECK-NEXT: %0 = nn.constant dense<-1.0{{.*}}> : tensor<f16>
// CHECK-NEXT: %1 = nn.multiply %b, %0 : tensor<8xf16>
// CHECK-NEXT: %y = nn.add %1, %a : tensor<2x8xf16>
// NAMES-LABEL: @floats(
// NAMES-NEXT: loc("gap/negate_const")
// NAMES-NEXT: loc("gap/negate_")
// NAMES-NEXT: loc("gap/add_")
func.func @floats(%a: tensor<2x8xf16>, %b: tensor<8xf16>) -> tensor<2x8xf16> {
  %y = nn.subtract %a, %b : tensor<2x8xf16> loc("gap")
  func.return %y : tensor<2x8xf16>
}

// -----

// CHECK-LABEL: @signed(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<i32>
// CHECK-NEXT: %1 = nn.multiply %b, %0 : tensor<8xi32>
// CHECK-NEXT: %y = nn.add %1, %a : tensor<2x8xi32>
func.func @signed(%a: tensor<2x8xi32>, %b: tensor<8xi32>) -> tensor<2x8xi32> {
  %y = nn.subtract %a, %b : tensor<2x8xi32> loc("gap")
  func.return %y : tensor<2x8xi32>
}

// -----

// CHECK-LABEL: @unsigned(
// CHECK-NEXT: %0 = nn.constant dense<255> : tensor<ui8>
// CHECK-NEXT: %1 = nn.multiply %b, %0 : tensor<8xui8>
// CHECK-NEXT: %y = nn.add %1, %a : tensor<2x8xui8>
func.func @unsigned(%a: tensor<2x8xui8>, %b: tensor<8xui8>) -> tensor<2x8xui8> {
  %y = nn.subtract %a, %b : tensor<2x8xui8> loc("gap")
  func.return %y : tensor<2x8xui8>
}

// -----

// CHECK-LABEL: @widest_unsigned(
// CHECK-NEXT: %0 = nn.constant dense<18446744073709551615> : tensor<ui64>
// CHECK-NEXT: %1 = nn.multiply %b, %0 : tensor<8xui64>
// CHECK-NEXT: %y = nn.add %1, %a : tensor<2x8xui64>
func.func @widest_unsigned(%a: tensor<2x8xui64>, %b: tensor<8xui64>) -> tensor<2x8xui64> {
  %y = nn.subtract %a, %b : tensor<2x8xui64> loc("gap")
  func.return %y : tensor<2x8xui64>
}
