-- A shop's stock, which a coroutine feeds with orders. The last one is for an item that it lacks.
local Stock = {}
Stock.__index = Stock

function Stock.new(counts)
  return setmetatable({ counts = counts, sold = 0 }, Stock)
end

function Stock:take(item, count)
  local left = self.counts[item] - count
  self.counts[item] = left
  self.sold = self.sold + count
  return left
end

local function orders(list)
  for _, order in ipairs(list) do
    coroutine.yield(order.item, order.count)
  end
end

local stock = Stock.new { bolt = 40, nut = 25 }
local next_order = coroutine.wrap(function()
  orders { { item = "bolt", count = 12 }, { item = "nut", count = 20 }, { item = "washer", count = 5 } }
end)

for item, count in next_order do
  print(item, stock:take(item, count))
end
