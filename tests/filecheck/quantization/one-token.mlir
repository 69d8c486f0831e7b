// RUN: planish-opt %s -p 'nn-quantize{all-activations=true enable=quantize-one-token}' --split-input-file | filecheck %s

// CHECK-LABEL: @one_token(
// CHECK: %[[LEVELS:.*]] = nn.constant {{.*}} : tensor<32x8xi8>
// CHECK: %[[COUNT:.*]] = nn.size %ids
// CHECK: nn.equal %[[COUNT]]
// CHECK: nn.if
// CHECK-NOT: nn.reduce_max
// CHECK: nn.dynamic_quantize_linear %a
// CHECK: nn.matmul_integer %{{.*}}, %[[LEVELS]]
// CHECK: nn.yield
// CHECK: nn.reduce_max
// CHECK: nn.matmul_integer %{{.*}}, %[[LEVELS]]
func.func @one_token(%ids: tensor<?x?xi64>, %keys: tensor<?x1x?x32xf32>, %values: tensor<?x1x?x32xf32>) -> (tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>) {
  %table = nn.constant dense<0.25> : tensor<4x32xf32>
  %e = nn.gather %table, %ids : tensor<?x?x32xf32>
  %a, %k, %v = nn.attention %e, %e, %e, none, %keys, %values {q_num_heads = 1, kv_num_heads = 1} : tensor<?x?x32xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %a, %w : tensor<?x?x8xf32>
  func.return %y, %k, %v : tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
}

// -----

// The product of the cache has a row for each past token.
// CHECK-LABEL: @other_rows(
// CHECK: nn.if
// CHECK-DAG: nn.dynamic_quantize_linear %a
// CHECK-DAG: nn.reduce_max
// CHECK: nn.yield
func.func @other_rows(%ids: tensor<?x?xi64>, %keys: tensor<?x1x?x32xf32>, %values: tensor<?x1x?x32xf32>) -> (tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>) {
  %table = nn.constant dense<0.25> : tensor<4x32xf32>
  %e = nn.gather %table, %ids : tensor<?x?x32xf32>
  %a, %k, %v = nn.attention %e, %e, %e, none, %keys, %values {q_num_heads = 1, kv_num_heads = 1} : tensor<?x?x32xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %own = nn.matmul %a, %w : tensor<?x?x8xf32>
  %u = nn.constant dense<0.125> : tensor<32x8xf32>
  %all = nn.matmul %v, %u : tensor<?x1x?x8xf32>
  %axes = nn.constant dense<2> : tensor<1xi64>
  %sum = nn.reduce_sum %all, %axes {keepdims = false} : tensor<?x1x8xf32>
  %y = nn.add %own, %sum : tensor<?x?x8xf32>
  func.return %y, %k, %v : tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
}

// -----

// CHECK-LABEL: @fixed_batch(
// CHECK-NOT: nn.if
func.func @fixed_batch(%ids: tensor<2x?xi64>, %keys: tensor<?x1x?x32xf32>, %values: tensor<?x1x?x32xf32>) -> (tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>) {
  %table = nn.constant dense<0.25> : tensor<4x32xf32>
  %e = nn.gather %table, %ids : tensor<2x?x32xf32>
  %a, %k, %v = nn.attention %e, %e, %e, none, %keys, %values {q_num_heads = 1, kv_num_heads = 1} : tensor<?x?x32xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %a, %w : tensor<?x?x8xf32>
  func.return %y, %k, %v : tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
}

// -----

// CHECK-LABEL: @input_that_may_hold_a_nan(
// CHECK-NOT: nn.if
func.func @input_that_may_hold_a_nan(%ids: tensor<?x?xi64>, %keys: tensor<?x1x?x32xf32>, %values: tensor<?x1x?x32xf32>, %shift: tensor<32xf32>) -> (tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>) {
  %table = nn.constant dense<0.25> : tensor<4x32xf32>
  %e = nn.gather %table, %ids : tensor<?x?x32xf32>
  %a, %k, %v = nn.attention %e, %e, %e, none, %keys, %values {q_num_heads = 1, kv_num_heads = 1} : tensor<?x?x32xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %s = nn.add %a, %shift : tensor<?x?x32xf32>
  %y = nn.matmul %s, %w : tensor<?x?x8xf32>
  func.return %y, %k, %v : tensor<?x?x8xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
}

// -----

// CHECK-LABEL: @no_cache(
// CHECK-NOT: nn.if
func.func @no_cache(%ids: tensor<?x?xi64>) -> (tensor<?x?x8xf32>) {
  %table = nn.constant dense<0.25> : tensor<4x32xf32>
  %e = nn.gather %table, %ids : tensor<?x?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %e, %w : tensor<?x?x8xf32>
  func.return %y : tensor<?x?x8xf32>
}

// -----

// CHECK-LABEL: @tied_head(
// CHECK: %[[LEVELS:.*]] = nn.transpose
// CHECK: nn.if
// CHECK: nn.dynamic_quantize_linear
// CHECK-NEXT: nn.matmul_integer %{{.*}}, %[[LEVELS]]
// CHECK: nn.yield
func.func @tied_head(%ids: tensor<?x?xi64>, %keys: tensor<?x1x?x32xf32>, %values: tensor<?x1x?x32xf32>) -> (tensor<?x?x64xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>) {
  %table = nn.constant dense<0.25> : tensor<64x32xf32>
  %e = nn.gather %table, %ids : tensor<?x?x32xf32>
  %a, %k, %v = nn.attention %e, %e, %e, none, %keys, %values {q_num_heads = 1, kv_num_heads = 1} : tensor<?x?x32xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
  %w = nn.transpose %table {perm = [1, 0]} : tensor<32x64xf32>
  %y = nn.matmul %a, %w : tensor<?x?x64xf32>
  func.return %y, %k, %v : tensor<?x?x64xf32>, tensor<?x1x?x32xf32>, tensor<?x1x?x32xf32>
}
