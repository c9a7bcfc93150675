// A perceptron as people write one: a port for each input, a pipeline with no reset, weights from a file.
module neuron (
    input clock,
    input enable,
    input signed [3:0] u1, u2, u3,
    output reg fires
);
  reg signed [7:0] w[0:3];
  initial $readmemh("weights.hex", w);

  wire signed [11:0] p1, p2, p3;
  product m1 (clock, u1, w[1], p1);
  product m2 (clock, u2, w[2], p2);
  product m3 (clock, u3, w[3], p3);

  reg signed [13:0] sum;
  always @(posedge clock)
    if (enable) begin
      sum   <= w[0] + p1 + p2 + p3;
      fires <= sum >= 0;
    end
endmodule
