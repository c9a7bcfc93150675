// The same neuron with one multiplier: `go` starts it, and `done` stays high until the next row.
module serial (
    input clk,
    input rst_n,
    input go,
    input [11:0] data,
    output reg done,
    output answer
);
  reg [1:0] index;
  reg signed [13:0] sum;
  wire signed [3:0] u = data[4*index+:4];
  wire signed [7:0] w = index == 0 ? 5 : index == 1 ? -7 : 2;
  assign answer = ~sum[13];

  always @(posedge clk or negedge rst_n)
    if (!rst_n) {index, done} <= {2'd3, 1'b0};
    else if (go) {index, done} <= 0;
    else if (index != 3) {index, done} <= {index + 2'd1, index == 2};

  always @(posedge clk)
    if (go) sum <= -3;
    else if (index != 3) sum <= sum + u * w;
endmodule
