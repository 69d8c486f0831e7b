builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64, com.microsoft = 1 : i64}, nn.onnx = {ir_version = 10 : i64}, nn.format = {version = 1 : i64, weights = "grouped-attention.mlir.safetensors", sha256 = "a9f1d9a887ffbe6ac605f3a1a932910c69db669b01834227eb0d018be5935bf0"}} {
  func.func @main(%x0: tensor<?x?x192xf32, ["batch", "length"]> {nn.name = "x0"} loc("x0"), %x5: tensor<?x1xi32, ["batch"]> {nn.name = "x5"} loc("x5"), %x6: tensor<i32> {nn.name = "x6"} loc("x6")) -> (tensor<?x?x?xf32> {nn.name = "y0"}, tensor<?x?x?x?xf32> {nn.name = "y1"}, tensor<?x?x?x?xf32> {nn.name = "y2"}) attributes {nn.onnx = {name = "GroupQueryAttention"}} {
    %x7 = nn.constant #nn.weights<"x7"> : tensor<20x16xf32> loc(""("x7"))
    %x8 = nn.constant #nn.weights<"x8"> : tensor<20x16xf32> loc(""("x8"))
    %y0, %y1, %y2 = nn.opaque %x0, none, none, none, none, %x5, %x6, %x7, %x8 {op_type = "GroupQueryAttention", domain = "com.microsoft", attrs = {do_rotary = 1 : i64, kv_num_heads = 1 : i64, local_window_size = -1 : i64, num_heads = 4 : i64, rotary_interleaved = 0 : i64, scale = 1.000000e-01 : f32, smooth_softmax = 0 : i64, softcap = 0.000000e+00 : f32}, unchecked = true} : tensor<?x?x?xf32>, tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32> loc(""("y0"("y1"("y2"))))
    func.return %y0, %y1, %y2 : tensor<?x?x?xf32>, tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>
  }
}
