// The project's own lint rules: one step a line. Plain JavaScript, since the linter loads this file itself.
const PREDICATE_METHODS = new Set(["filter", "find", "findIndex", "findLast", "findLastIndex", "some", "every"]);
const MUTATING_METHODS = new Set(["add", "set", "delete", "push", "pop", "shift", "unshift", "splice", "clear"]);
const ENDING_METHODS = new Set(["close", "abort", "cancel", "destroy", "end"]);

/** Whether the expression is a statement of its own, or the first or last clause of a `for`. */
function standsAlone(node) {
  const { parent } = node;
  return parent.type === "ExpressionStatement" || (parent.type === "ForStatement" && parent.test !== node);
}

/** Whether the innermost function around the node is the callback of `filter` or its kind. */
function isInPredicate(node) {
  let callback = node.parent;
  while (callback && !callback.type.includes("Function")) callback = callback.parent;
  const call = callback?.parent;
  return call?.type === "CallExpression" && PREDICATE_METHODS.has(call.callee.property?.name);
}

/** Whether the node, or an operand of its `&&` and `||`, changes state. */
function hasEffect(node) {
  if (node.type === "LogicalExpression" || node.type === "BinaryExpression")
    return hasEffect(node.left) || hasEffect(node.right);
  if (node.type === "UpdateExpression") return true;
  const method = node.type === "CallExpression" ? node.callee.property?.name : undefined;
  return MUTATING_METHODS.has(method) || ENDING_METHODS.has(method);
}

/** A rule that reports the nodes of each given type for which its test holds. */
function rule(message, testsByType) {
  return {
    create(context) {
      const visitors = {};
      for (const [type, isFault] of Object.entries(testsByType)) {
        visitors[type] = (node) => {
          if (isFault(node)) context.report({ node, message });
        };
      }
      return visitors;
    },
  };
}

function isTuple(target, value) {
  return (
    target.type === "ArrayPattern" &&
    value?.type === "ArrayExpression" &&
    value.elements.every((element) => element?.type !== "SpreadElement")
  );
}

export default {
  meta: { name: "plain" },
  rules: {
    "no-inner-assignment": rule("Give the assignment a statement of its own.", {
      AssignmentExpression: (node) => !standsAlone(node),
    }),
    "no-tuple-assignment": rule("Assign each name in a statement of its own.", {
      AssignmentExpression: (node) => isTuple(node.left, node.right),
      VariableDeclarator: (node) => isTuple(node.id, node.init),
    }),
    "no-void-value": rule("Use a block. `void` only marks a statement whose promise nobody awaits.", {
      UnaryExpression: (node) => node.operator === "void" && !standsAlone(node),
    }),
    "no-comma-operator": rule("Give each step a statement of its own.", {
      SequenceExpression: () => true,
    }),
    "no-operator-as-if": rule("Use a block with an `if`.", {
      ArrowFunctionExpression: ({ body }) =>
        body.type === "LogicalExpression" && body.operator !== "??" && hasEffect(body),
    }),
    "no-effect-in-predicate": rule("A predicate only answers. Change state in a loop.", {
      AssignmentExpression: isInPredicate,
      UpdateExpression: isInPredicate,
      CallExpression: (node) => MUTATING_METHODS.has(node.callee.property?.name) && isInPredicate(node),
    }),
  },
};
