// RUN: planish-opt %s -p 'nn-pipeline{freeze_random=true}' --split-input-file | filecheck %s
// RUN: planish-opt %s -p 'nn-pipeline{enable=nn-replace-dropout-random-uniform,nn-replace-random-uniform}' --split-input-file | filecheck %s --check-prefix CHECK
// RUN: planish-opt %s -p 'nn-pipeline' --split-input-file | filecheck %s --check-prefix UNASKED
// RUN: planish-opt %s -p nn-pipeline --split-input-file --remarks 2>&1 >/dev/null | filecheck %s --check-prefix SAID

// The mask is 1, not 2: nothing folds the shape, drops `* 1` or freezes the noise at 1 before.
// CHECK-LABEL: @dropout(
// CHECK-NEXT: %mask = nn.constant dense<1.0{{0*}}e+00> : tensor<2x4xf32>
// CHECK-NEXT: func.return %mask
// UNASKED-LABEL: @dropout(
// UNASKED: nn.random_uniform
func.func @dropout(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<1.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<2x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<2x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<2x4xf32>
  %raised = nn.add %shifted, %keep : tensor<2x4xf32>
  %mask = nn.floor %raised : tensor<2x4xf32>
  func.return %mask : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @dropout_below_half(
// CHECK: nn.random_uniform
// UNASKED-LABEL: @dropout_below_half(
// UNASKED: nn.random_uniform
func.func @dropout_below_half(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %spread = nn.constant dense<0.5> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.25> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<2x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<2x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<2x4xf32>
  %raised = nn.add %shifted, %keep : tensor<2x4xf32>
  %mask = nn.floor %raised : tensor<2x4xf32>
  func.return %mask : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @noise_whose_shape_folds(
// CHECK: %y = nn.constant dense<3.0{{0*}}e+00> : tensor<4xf32>
// UNASKED-LABEL: @noise_whose_shape_folds(
// UNASKED: nn.random_uniform
func.func @noise_whose_shape_folds(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<1xi64>) {
  %c = nn.constant dense<3.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<1xi64>
  %noise = nn.random_uniform %shape : tensor<4xf32>
  %y = nn.multiply %noise, %c : tensor<4xf32>
  func.return %y, %shape : tensor<4xf32>, tensor<1xi64>
}

// SAID-NOT: warning
// SAID: remark: freeze-dropout-mask declined on nn.floor 'mask': the pattern was seen, {{.*}} ({freeze-random})
// SAID-NOT: warning
// SAID: remark: freeze-scaled-noise declined on nn.multiply 'y': the pattern was seen
// SAID-NOT: warning
