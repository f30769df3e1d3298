-- tarantool tarantool.lua HOST:PORT FOLDER: serves the tables that FOLDER has as CSV files.
-- It writes no log of changes and no snapshots, and sends no feedback. Prices are whole cents, since this
-- version's SQL has no decimals. Names are in capitals, as its SQL looks for them.
local address, folder = arg[1], arg[2]

box.cfg {
    feedback_enabled = false,
    wal_mode = 'none',
    checkpoint_interval = 0,
    memtx_memory = 16 * 2 ^ 30, -- only reserved
    readahead = 2 ^ 16,
}

local function resident_bytes()
    collectgarbage()
    local status = assert(io.open('/proc/self/status'))
    local kilobytes = status:read('*a'):match('VmRSS:%s*(%d+)')
    status:close()
    return kilobytes * 1024
end

local function load(id, name, columns)
    local file, format = io.open(folder .. '/' .. name .. '.csv'), {}
    if not file then return nil end
    for column, kind in columns:gmatch('(%w+) (%w+)') do table.insert(format, {column, kind}) end
    local space = box.schema.space.create(name:upper(), {id = id, format = format})
    space:create_index('primary')
    for line in file:lines() do
        local row = line:split(',')
        for i, column in ipairs(format) do
            if column[2] == 'unsigned' then row[i] = tonumber((row[i]:gsub('%.', ''))) end
        end
        space:insert(row)
    end
    file:close()
    box.schema.user.grant('guest', 'read,write', 'space', space.name)
    return space
end

local before = resident_bytes()
local accounts = load(600, 'accounts', 'ID unsigned, BRANCH unsigned, BALANCE unsigned, PRICE unsigned, NOTE string')
local transfers = load(601, 'transfers', 'ID unsigned, PAYER unsigned, PAYEE unsigned, AMOUNT unsigned')
local sbtest = load(602, 'sbtest1', 'ID unsigned, K unsigned, C string, PAD string')
local by_payer = transfers and transfers:create_index('payer', {parts = {'PAYER'}, unique = false})

-- A hash index is quicker for points, and takes memory, so it is there only if asked for.
for _, space in pairs(os.getenv('SERVICES_TARANTOOL_HASH') and {accounts, sbtest} or {}) do
    space:create_index('hashed', {type = 'hash'})
end

-- Each has the name of a statement in workloads.py, and returns one value for each row.
local statements = {}

function statements.join(payer)
    local rows, by_id = by_payer:select(payer), accounts.index.hashed or accounts.index.primary
    for i, transfer in ipairs(rows) do rows[i] = {transfer[1], transfer[4], by_id:get(transfer[3])[5]} end
    return unpack(rows)
end

local function column_between(column, first, last)
    local rows = sbtest:select(first, {iterator = 'GE', limit = last - first + 1})
    for i, row in ipairs(rows) do rows[i] = row[column] end
    return rows
end

function statements.mix_sum(first, last)
    local sum = 0
    for _, k in ipairs(column_between(2, first, last)) do sum = sum + k end
    return sum
end

function statements.mix_order(first, last)
    local values = column_between(3, first, last)
    table.sort(values)
    return unpack(values)
end

function statements.mix_distinct(first, last)
    local distinct = {}
    for _, c in ipairs({statements.mix_order(first, last)}) do
        if c ~= distinct[#distinct] then table.insert(distinct, c) end
    end
    return unpack(distinct)
end

function statements.sum()
    local sum = 0
    for _, account in accounts:pairs() do
        if account[2] < 500 then sum = sum + account[3] end
    end
    return sum
end

function statements.group_by()
    local sums, rows = {}, {}
    for _, account in accounts:pairs() do
        local branch = account[2]
        sums[branch] = (sums[branch] or 0) + account[4]
    end
    for branch, sum in pairs(sums) do table.insert(rows, {branch, sum}) end
    return unpack(rows)
end

-- Ids come in order, so of equal balances the first stays ahead.
function statements.top()
    local rows = {}
    for _, account in accounts:pairs() do
        local balance, place = account[3], #rows + 1
        while place > 1 and rows[place - 1][2] < balance do place = place - 1 end
        if place <= 10 then
            table.insert(rows, place, {account[1], balance})
            rows[11] = nil
        end
    end
    return unpack(rows)
end

for name, statement in pairs(statements) do
    rawset(_G, name, statement)
    box.schema.func.create(name)
    box.schema.user.grant('guest', 'execute', 'function', name)
end

box.cfg {listen = address}
io.stderr:write(('tables take %d bytes\n'):format(resident_bytes() - before))
