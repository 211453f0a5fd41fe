/* One of each kind of type, for expressions to work on. */

enum mode { IDLE, BUSY = 7 };

typedef struct node {
    struct node *next;
    union { int whole; unsigned char bytes[4]; } value;
    unsigned flag : 1;
    int small : 5;
    enum mode mode;
    char name[6];
} node;

node tail = {0, {-2}, 0, -3, IDLE, "tail"};
node head = {&tail, {258}, 1, 3, BUSY, "head"};
short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
long long wide = -5000000000;
float ratio = 0.5f;
const char *text = "text";

int visit(node *at, int depth) {
    int sum = at->value.whole + depth;
    if (at->next)
        sum += visit(at->next, depth + 1);
    return sum;
}

int (*handler)(node *, int) = visit;

int main(void) {
    return handler(&head, 0) + grid[1][2] + text[0] + (wide < 0) + *(char *)&ratio;
}
