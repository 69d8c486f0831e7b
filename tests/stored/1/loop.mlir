builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64}, nn.onnx = {ir_version = 10 : i64}, nn.format = {version = 1 : i64}} {
  func.func @main(%x: tensor<4xf32> {nn.name = "x"} loc("x")) -> (tensor<4xf32> {nn.name = "y"}) attributes {nn.onnx = {name = "g"}} {
    %t = nn.tanh %x : tensor<4xf32> loc(""("t"))
    %alias = nn.identity %t : tensor<4xf32> loc(""("alias"))
    %trips = nn.constant dense<3> : tensor<i64> loc(""("trips"))
    %go = nn.constant dense<true> : tensor<i1> loc(""("go"))
    %start = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32> loc(""("start"))
    %out = nn.loop %trips, %go, %start ({
    ^bb0(%i: tensor<i64> loc("i"), %c: tensor<i1> loc("c"), %acc: tensor<4xf32> loc("acc")):
      %c2 = nn.identity %c : tensor<i1> loc(""("c2"))
      %twice = nn.add %acc, %acc : tensor<4xf32> loc(""("twice"))
      %next = nn.add %twice, %alias : tensor<4xf32> loc(""("next"))
      nn.yield %c2, %next {nn.onnx = {name = "step"}}
    }) : tensor<4xf32> loc(""("out"))
    %y = nn.negate %out : tensor<4xf32> loc(""("y"))
    func.return %y : tensor<4xf32>
  }
}
