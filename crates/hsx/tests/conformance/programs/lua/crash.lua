-- Fails one call deep.
local function divide(by)
  local quotient = 1 // by -- <failure>
  return quotient
end
divide(0) -- <call>
