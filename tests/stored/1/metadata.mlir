builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64}, nn.onnx = {ir_version = 10 : i64, domain = "example.models", model_version = 7 : i64, doc_string = "four independent scores", metadata_props = [{key = "labels", value = "red,green,blue,grey"}, {key = "threshold", value = "0.4"}]}, nn.format = {version = 1 : i64}} {
  func.func @main(%x: tensor<?x4xf32, ["batch"]> {nn.name = "x"} loc("x")) -> (tensor<?x4xf32, ["batch"]> {nn.name = "y", nn.dims = ["batch", 4 : i64]}) attributes {nn.onnx = {name = "tagger"}} {
    %i = nn.identity %x : tensor<?x4xf32, ["batch"]> loc(""("i"))
    %y = nn.sigmoid %i : tensor<?x4xf32, ["batch"]> loc(""("y"))
    func.return %y : tensor<?x4xf32, ["batch"]>
  }
}
