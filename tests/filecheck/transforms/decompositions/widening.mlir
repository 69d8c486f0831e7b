// RUN: planish-opt %s -p 'nn-decompose{enable=wrap-in-signed-integers,divide-in-signed-integers,compare-signed-integers}' --split-input-file | filecheck %s

// CHECK-LABEL: @wraps(
// CHECK: nn.matmul {{.*}} : tensor<1x1xi32>
// CHECK-NEXT: %y = nn.cast {{.*}} {to = i8}
// CHECK: nn.subtract {{.*}} : tensor<2xi64>
// CHECK-NEXT: %z = nn.cast {{.*}} {to = ui64}
// INPUT: %a = [[127, -128]]
// INPUT: %b = [[100], [77]]
// INPUT: %c = [18446744073709551615, 0]
// INPUT: %d = [1, 9223372036854775809]
func.func @wraps(%a: tensor<1x2xi8>, %b: tensor<2x1xi8>, %c: tensor<2xui64>, %d: tensor<2xui64>) -> (tensor<1x1xi8>, tensor<2xui64>) {
  %y = nn.matmul %a, %b : tensor<1x1xi8>
  %z = nn.subtract %c, %d : tensor<2xui64>
  func.return %y, %z : tensor<1x1xi8>, tensor<2xui64>
}

// -----

// No signed type holds the quotient of two uint64.
// CHECK-LABEL: @divides(
// CHECK: nn.divide {{.*}} : tensor<2xi64>
// CHECK: %z = nn.divide %c, %c
// INPUT: %a = [4294967295, 7]
// INPUT: %b = [2, 4294967295]
// INPUT: %c = [2, 3]
func.func @divides(%a: tensor<2xui32>, %b: tensor<2xui32>, %c: tensor<2xui64>) -> (tensor<2xui32>, tensor<2xui64>) {
  %y = nn.divide %a, %b : tensor<2xui32>
  %z = nn.divide %c, %c : tensor<2xui64>
  func.return %y, %z : tensor<2xui32>, tensor<2xui64>
}

// -----

// CHECK-LABEL: @compares(
// CHECK: nn.constant dense<-2147483648>
// CHECK: nn.reduce_min {{.*}} : tensor<1xi32>
// CHECK: %y = nn.cast {{.*}} {to = ui32}
// CHECK-NEXT: %[[WIDE:.*]] = nn.cast %b {to = i32}
// CHECK-NEXT: %z = nn.arg_max %[[WIDE]]
// CHECK-NEXT: %w = nn.reduce_max %b
// INPUT: %a = [4294967295, 2147483648, 5]
func.func @compares(%a: tensor<3xui32>, %b: tensor<3xi16>) -> (tensor<1xui32>, tensor<1xi64>, tensor<1xi16>) {
  %y = nn.reduce_min %a : tensor<1xui32>
  %z = nn.arg_max %b : tensor<1xi64>
  %w = nn.reduce_max %b : tensor<1xi16>
  func.return %y, %z, %w : tensor<1xui32>, tensor<1xi64>, tensor<1xi16>
}
