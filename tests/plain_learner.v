// The perceptron rule in one clock, written with no thought for speed. It is the baseline of the
// benchmark, and the reference that the online core is proved against.
module plain_learner #(
  parameter INPUTS = 16,
  parameter BITS = 8,
  parameter [(INPUTS+1)*BITS-1:0] START = 0  // the bias weight is lowest
) (
  input wire clk,
  input wire rst,
  input wire i_valid,
  output wire i_ready,
  input wire [INPUTS-1:0] i_x,
  input wire i_target,
  input wire i_learn,
  output reg o_valid,
  input wire o_ready,
  output reg [1:0] o_y,
  output reg saturated
);
  localparam SUM_BITS = BITS + $clog2(INPUTS + 1) + 1;
  localparam [BITS-1:0] LOWEST = 1 << (BITS - 1);

  reg [(INPUTS+1)*BITS-1:0] weights;
  wire [INPUTS:0] negative = ~{i_x, 1'b1};
  wire [INPUTS:0] falls = i_target ? negative : ~negative;

  reg [SUM_BITS-1:0] total;
  reg [BITS-1:0] term;
  integer a, b;
  always @* begin
    total = 0;
    for (a = 0; a <= INPUTS; a = a + 1) begin
      term = weights[a*BITS +: BITS] ^ {BITS{negative[a]}};
      total = total + {{(SUM_BITS-BITS){term[BITS-1]}}, term} + negative[a];
    end
  end

  wire below = total[SUM_BITS-1], zero = total == 0;
  wire update = i_valid && i_learn && (zero || below == i_target);
  assign i_ready = o_ready || !o_valid;

  always @(posedge clk)
    if (rst) begin
      o_valid <= 0;
      saturated <= 0;
      weights <= START;
    end else if (i_ready) begin
      o_valid <= i_valid;
      o_y <= {below, !zero};
      for (b = 0; b <= INPUTS; b = b + 1)
        if (update) begin
          if (weights[b*BITS +: BITS] == (falls[b] ? LOWEST : ~LOWEST)) saturated <= 1;
          else weights[b*BITS +: BITS] <= weights[b*BITS +: BITS] + {{(BITS-1){falls[b]}}, 1'b1};
        end
    end
endmodule
