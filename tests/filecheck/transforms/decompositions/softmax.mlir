// RUN: planish-opt %s -p 'nn-decompose{enable=softmax-to-exp,log-softmax-to-log,hardmax-to-arg-max}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @softmax_to_exp_large(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_max %a, %0
// CHECK-NEXT: %2 = nn.subtract %a, %1
// CHECK-NEXT: %3 = nn.exp %2
// CHECK-NEXT: %4 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.reduce_sum %3, %4
// CHECK-NEXT: %6 = nn.reciprocal %5
// CHECK-NEXT: %y = nn.multiply %3, %6
// CHECK-NEXT: func.return %y
// INPUT: %a = [[1000, 1001, -1e999], [-3e38, -3e38, -3e38]]
func.func @softmax_to_exp_large(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.softmax %a : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @log_softmax_to_log_large(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_max %a, %0
// CHECK-NEXT: %2 = nn.subtract %a, %1
// CHECK-NEXT: %3 = nn.exp %2
// CHECK-NEXT: %4 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.reduce_sum %3, %4
// CHECK-NEXT: %6 = nn.log %5
// CHECK-NEXT: %y = nn.subtract %2, %6
// CHECK-NEXT: func.return %y
// INPUT: %a = [1000, 1001, -1000]
func.func @log_softmax_to_log_large(%a: tensor<3xf32>) -> tensor<3xf32> {
  %y = nn.log_softmax %a : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: @hardmax_to_arg_max_floats(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}0], [1], [2]]> : tensor<3x1xi64>
// CHECK-NEXT: %1 = nn.arg_max %a {axis = 1 : i64}
// CHECK-NEXT: %2 = nn.equal %0, %1
// CHECK-NEXT: %y = nn.cast %2 {to = f32}
// CHECK-NEXT: func.return %y
func.func @hardmax_to_arg_max_floats(%a: tensor<?x3x2xf32, ["n"]>) -> tensor<?x3x2xf32, ["n"]> {
  %y = nn.hardmax %a {axis = 1 : i64} : tensor<?x3x2xf32, ["n"]>
  func.return %y : tensor<?x3x2xf32, ["n"]>
}
