// RUN: planish-opt %s -p 'nn-fit-target{opset=13}' --split-input-file --verify-diagnostics | filecheck %s

// Before opset 13, Softmax took all the axes from `axis` on as one.
// NOT-INTERPRETED: the op is passed through; test_targets.py runs such a model
// CHECK-LABEL: @converted(
// CHECK: nn.flatten
// CHECK-NEXT: nn.softmax
// CHECK-NEXT: %y = nn.reshape
func.func @converted(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.opaque %x {op_type = "Softmax", version = 11, attrs = {axis = 1}} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// NOT-INTERPRETED: the op is passed through; test_targets.py runs such a model
// CHECK-LABEL: @expanded(
// CHECK-NOT: nn.opaque
// CHECK: %y = nn.slice
func.func @expanded(%x: tensor<4x4xf32>) -> tensor<2x2xf32> {
  %s = nn.constant dense<[2, 2]> : tensor<2xi64>
  %y = nn.opaque %x, %s {op_type = "CenterCropPad", version = 18} : tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// -----

func.func @no_older_form(%x: tensor<1x1x2x2xf32>, %g: tensor<1x2x2x2xf32>) -> tensor<1x1x2x2xf32> {
  // expected-error @+1 {{GridSample 'y': it is passed through, and GridSample is different at opset 13}}
  %y = nn.opaque %x, %g {op_type = "GridSample", version = 16} : tensor<1x1x2x2xf32>
  func.return %y : tensor<1x1x2x2xf32>
}

// -----

func.func @definition_fails(%x: tensor<2xi64>) -> tensor<2xf32> {
  // expected-error @+1 {{ONNX cannot expand its definition}}
  %y = nn.opaque %x {op_type = "CenterCropPad", version = 18} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func @only_the_new_opset_aligns_boxes(%x: tensor<1x1x4x4xf32>, %boxes: tensor<1x4xf32>, %at: tensor<1xi64>) -> tensor<1x1x1x1xf32> {
  // expected-error @+1 {{RoiAlign has no mode 'half_pixel' before opset 16}}
  %y = nn.opaque %x, %boxes, %at {op_type = "RoiAlign", version = 16} : tensor<1x1x1x1xf32>
  func.return %y : tensor<1x1x1x1xf32>
}
